package standard

import (
	"cmp"
	"net/http"
	"time"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/option"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/timeout"
)

const (
	// Backstop bounds a call that has neither a deadline nor a timeout.
	Backstop = 5 * time.Minute
	// FallbackTimeout bounds a call that a fallback would answer, unless a timeout is set.
	FallbackTimeout = 30 * time.Second
	// BackupAfter is when a safe request may get a backup, unless an attempt timeout is set.
	BackupAfter = 10 * time.Second
)

// After returns the timeout that a plain duration stands for, or nil if d is not positive.
func After(d time.Duration) *timeout.Config {
	if d <= 0 {
		return nil
	}
	return &timeout.Config{Headers: d}
}

// Timeout returns a timeout for all hosts, or an empty step if c is nil.
func Timeout(c *timeout.Config) Step {
	if c == nil {
		return Step{}
	}
	return Step{Shared: timeout.New(*c)}
}

// DefaultTimeout returns the step for a client whose call timeout is unset.
// setting is that timeout's name in errors; attempt is the attempt timeout, or nil.
func DefaultTimeout(name, setting string, attempt *timeout.Config) Step {
	plain, withFallback := DefaultLimits(attempt)
	if plain == nil {
		return Step{}
	}
	plain.Name, plain.Setting = name, setting
	d := &defaultTimeout{backstop: call.Limit(*plain)}
	if withFallback != nil {
		withFallback.Name, withFallback.Setting = name, setting
		d.withFallback = (*call.Limit)(withFallback)
	}
	return Step{Shared: d}
}

// DefaultLimits returns the limits of DefaultTimeout: for a call with no
// deadline, and for one that a fallback would answer. Either may be nil.
func DefaultLimits(attempt *timeout.Config) (plain, withFallback *timeout.Config) {
	if attempt == nil {
		return After(Backstop), After(FallbackTimeout)
	}
	// What the user has allowed an attempt is not taken away here.
	if cmp.Or(max(attempt.Headers, 0), attempt.Total) >= Backstop || attempt.Total >= Backstop {
		return nil, nil
	}
	return &timeout.Config{Headers: Backstop, BodyIdle: -1}, nil
}

// A defaultTimeout leaves a call to its caller's deadline, unless there is none
// or something else is waiting to answer it.
type defaultTimeout struct {
	backstop     call.Limit
	withFallback *call.Limit // or nil
}

func (d *defaultTimeout) Wrap(next http.RoundTripper) http.RoundTripper {
	return call.WrapServer(next, d)
}

func (d *defaultTimeout) Serve(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
	if d.withFallback != nil && a.HasFallback() {
		return a.SendWithin(d.withFallback, next)
	}
	if a.HasDeadline() {
		return a.Send(next)
	}
	return a.SendWithBackstop(&d.backstop, next)
}

func (d *defaultTimeout) Describe() policies.Description {
	settings := []policies.Setting{{Key: "backstop", Value: option.FormatDuration(Backstop)}}
	if d.withFallback != nil {
		settings = append(settings, policies.Setting{Key: "withFallback", Value: option.FormatDuration(FallbackTimeout)})
	}
	return policies.Description{Policy: "timeout", Name: d.backstop.Name, Settings: settings}
}
