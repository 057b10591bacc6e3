package retry

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/seawall/seawall/internal/exponential"
	"github.com/seawall/seawall/internal/option"
	"github.com/seawall/seawall/internal/valid"
	"github.com/seawall/seawall/policies"
)

// Config says when and how often to retry. Its zero value is ready to use.
//
// While MaxAttempts, Backoff, Waits and Budget are all unset, the policy uses its
// judgement too. A failed call waits out a restart in a default breaker further
// in, and spends no attempts there. No retry is sent that the deadline leaves too
// little time to answer, or for a route or credential that keeps failing while
// others succeed, and few are sent once 100 running have cured nothing.
type Config struct {
	// Name tells this policy from others in errors and events.
	Name string
	// MaxAttempts counts the first attempt too. Default 6; 1 means no retry;
	// negative means no limit but Backoff, Budget and the deadline. While it and
	// Waits are unset, a request from an SDK that retries by itself is sent again
	// only if it never went out.
	MaxAttempts int
	// Backoff builds a call's schedule of waits, on its first failure; a
	// negative wait ends the retrying. Default: 80 ms, doubling up to 10 s,
	// each varied by up to half.
	Backoff func() backoff.BackOff
	// Waits is an exact schedule, one wait of 0 or more per retry, in place of
	// MaxAttempts and Backoff.
	Waits []time.Duration
	// MaxRetryAfter is the longest Retry-After that is waited for; a longer one
	// ends the retrying. Default 30 s; negative accepts anything under 24 h.
	// While it is unset, a limiter with Follow further in may hold a retry for longer.
	MaxRetryAfter time.Duration
	// Budget is the most retries that can be saved up. It starts full, and
	// regains 0.3 with each success and 1 each second. Default 400; negative
	// turns the budget off. Low calls cannot spend its last half.
	Budget int
	// BackupAfter, if positive, gives a safe request one backup once it has
	// waited this long, and twice the host's slowest recent answer. The first
	// attempt goes on, and the backup counts as a retry. It is off by default,
	// except that seawall.Standard uses 10 s unless its AttemptTimeout is set.
	BackupAfter time.Duration
	// NoResume turns off resumed downloads. By default, when the body of a GET
	// with a strong ETag breaks, the rest is fetched as a further attempt.
	NoResume bool
	// If says which outcomes deserve another attempt. Default policies.Transient.
	If policies.Predicate
	// Resend says whether the request may be sent again. Default
	// policies.SafeToResend; policies.Always accepts a double delivery.
	Resend policies.Predicate
	// OnRetry, if set, is called before each wait.
	OnRetry func(Retry)
}

var options = option.Define(func(c *Config) []option.Option {
	return []option.Option{
		option.Count{Key: "maxAttempts", Field: &c.MaxAttempts, Default: 6, NoLimit: option.Unlimited,
			Doc: "Attempts, the first included."},
		option.Durations{Key: "waits", Field: &c.Waits, AllowZero: true,
			Doc: "An exact schedule, one wait for each retry, in place of `maxAttempts` and `backoff`."},
		option.Duration{Key: "maxRetryAfter", Field: &c.MaxRetryAfter, Default: 30 * time.Second, NoLimit: option.Off,
			Doc: "The longest Retry-After that is waited for. `off` accepts anything under 24 hours."},
		option.Count{Key: "budget", Field: &c.Budget, Default: 400, NoLimit: option.Off,
			Doc: "The most retries that can be saved up."},
		option.Duration{Key: "backupAfter", Field: &c.BackupAfter, Unset: "`10s`; `off` with `attemptTimeout`, `hedge`, `waits` or no breaker", NoLimit: option.Off,
			Doc: "A safe request that has waited this long, and twice the slowest recent answer, gets one backup."},
		option.Flag{Key: "noResume", Field: &c.NoResume,
			Doc: "Turns off [resumed downloads](resumed-downloads.md)."},
	}
})

// Retry describes a failed attempt that is about to be repeated.
type Retry struct {
	Request  *http.Request
	Response *http.Response // nil if Err is set; readable until OnRetry returns
	Err      error
	Attempt  int // the one that failed, from 1
	Wait     time.Duration
}

// With 20% of attempts failing, a success has cost 0.25 retries, so earning 0.3
// keeps up. Against a dead server only the trickle is left.
const (
	earnedPerSuccess = 0.3
	earnedPerSecond  = 1
	// A refused connection costs the server no work. At a quarter of the price, the budget keeps up with half being refused.
	refundPerRefusal = 0.75
)

// Validate reports every invalid field.
func (c Config) Validate() error {
	exact, attempts := len(c.Waits) > 0, strconv.Itoa(len(c.Waits)+1)
	return errors.Join(
		valid.Field(!exact || slices.Min(c.Waits) >= 0, kind, "Waits", c.Waits, "waits of 0 or more"),
		valid.Field(!exact || c.Backoff == nil, kind, "Backoff", "set", "nil, because Waits is the schedule"),
		valid.Field(!exact || c.MaxAttempts == 0 || c.MaxAttempts == len(c.Waits)+1, kind, "MaxAttempts", c.MaxAttempts,
			"%s or "+attempts+", because %s is the schedule", valid.Unset, valid.Name("Waits")),
	)
}

// settings are a Config with every default filled in, and what the unset fields meant.
type settings struct {
	Config
	automatic     bool // the number and the times of the attempts are the policy's to judge
	attemptsUnset bool // an SDK that retries by itself is left to do so
	capUnset      bool // of MaxRetryAfter
}

func (c Config) withDefaults() *settings {
	attemptsUnset := c.MaxAttempts == 0 && len(c.Waits) == 0
	automatic := attemptsUnset && c.Backoff == nil && c.Budget == 0
	if len(c.Waits) > 0 {
		c.Waits, c.MaxAttempts = slices.Clone(c.Waits), len(c.Waits)+1
	}
	capUnset := c.MaxRetryAfter == 0
	options.Fill(&c)
	return sharer.Share(&settings{c, automatic, attemptsUnset, capUnset})
}

var sharer option.Sharer[settings]

// schedule returns the waits of one call.
func (c *Config) schedule() backoff.BackOff {
	if len(c.Waits) > 0 {
		return &exactly{waits: c.Waits}
	}
	if c.Backoff == nil {
		return exponential.Default.New()
	}
	schedule := c.Backoff()
	schedule.Reset() // an ExponentialBackOff written as a literal waits 0 without it
	return schedule
}

type exactly struct {
	waits []time.Duration
	used  int
}

func (e *exactly) Reset() { e.used = 0 }

func (e *exactly) NextBackOff() time.Duration {
	if e.used == len(e.waits) {
		return backoff.Stop
	}
	e.used++
	return e.waits[e.used-1]
}

// Describe implements policies.Describer.
func (p *Policy) Describe() policies.Description {
	c := p.config.Load()
	settings := options.Settings(c.Config)
	if len(c.Waits) == 0 {
		schedule := policies.Setting{Key: "backoff", Value: "custom"}
		if c.Backoff == nil {
			schedule.Value = exponential.Default.String()
		}
		settings = slices.Insert(settings, 1, schedule)
	}
	return policies.Description{Policy: kind, Name: c.Name, Settings: settings}
}
