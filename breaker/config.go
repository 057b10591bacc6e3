package breaker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/seawall/seawall/internal/option"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/internal/valid"
	"github.com/seawall/seawall/policies"
)

// Config says when a breaker opens and how it recovers.
//
// With no threshold, it opens only when nothing succeeds: after 3 failed
// connections in a row, or a run of 50 or more failed calls. It then holds the
// calls that are like the failed ones, sends a trial at least every 200 ms, and
// closes at the first success. Setting OpenFor, MaxOpenFor, Trials or Store
// replaces the holding with a timed break, in which every call is rejected.
//
// Each threshold that is set opens it for a timed break once reached, checked as
// each call completes. Window, MinCalls or QuietFailures alone imply a
// FailureRatio of 0.5 and QuietFailures of 10.
type Config struct {
	// Name tells this breaker from others in errors, events and changes.
	Name string

	// FailureRatio is the share of calls in Window that failed, from 0 to 1.
	FailureRatio float64
	// SlowRatio is the share of calls in Window that took longer than
	// SlowCall to bring their headers, from 0 to 1. Set both or neither.
	SlowRatio float64
	// FailureCount is the number of calls in Window that failed.
	FailureCount int
	// ConsecutiveFailures is the number of failures in a row, however far apart.
	ConsecutiveFailures int
	// QuietFailures is the number of failures in a row while Window holds too
	// few calls for a ratio to count.
	QuietFailures int

	// SlowCall is the duration above which a call is slow. See SlowRatio.
	SlowCall time.Duration
	// Window is how far back ratios and FailureCount look. It rolls in ten
	// steps. Default 10 s.
	Window time.Duration
	// OpenFor is the length of a timed break. Default 5 s.
	OpenFor time.Duration
	// MaxOpenFor, if set, makes each failed trial double the break, up to this
	// length. It is at least OpenFor.
	MaxOpenFor time.Duration
	// MinCalls is how many calls Window must hold before a ratio or
	// FailureCount counts. Default 20 for ratios and 1 for FailureCount;
	// negative means no minimum.
	MinCalls int
	// Trials is how many calls a half-open breaker admits; it closes when all
	// have succeeded. Default 1.
	Trials int

	// If says which outcomes are failures. Default policies.Failed. The caller's
	// cancellation never counts, and an attempt that a policy kept from going
	// out counts only if If is set and says so.
	If policies.Predicate
	// OnStateChange, if set, is told of each change, in order and outside locks.
	OnStateChange func(Change)

	// Store, if set, links this breaker to those with the same Key in other
	// replicas: when a quorum has opened, all open, and they take turns at the
	// trial calls. No call waits for it. Forcing and Reset stay local.
	Store Store
	// Key names the circuit in Store. Default Name; one of them is required.
	Key string
}

const (
	defaultRatio    = 0.5
	defaultQuiet    = 10
	defaultMinCalls = 20
	defaultOpenFor  = 5 * time.Second
)

var options = option.Define(func(c *Config) []option.Option {
	return []option.Option{
		option.Ratio{Key: "failureRatio", Field: &c.FailureRatio, Unset: "none; `0.5` if only `window`, `minCalls` or `quietFailures` is set",
			Doc: "Opens at this share of failed calls in the window."},
		option.Ratio{Key: "slowRatio", Field: &c.SlowRatio,
			Doc: "Opens at this share of slow calls in the window. It needs `slowCall`."},
		option.Duration{Key: "slowCall", Field: &c.SlowCall,
			Doc: "A call is slow if its headers take longer. It needs `slowRatio`."},
		option.Count{Key: "failureCount", Field: &c.FailureCount,
			Doc: "Opens at this many failures in the window."},
		option.Count{Key: "consecutiveFailures", Field: &c.ConsecutiveFailures,
			Doc: "Opens at this many failures in a row."},
		option.Count{Key: "quietFailures", Field: &c.QuietFailures, Unset: "none; `10` if only `window` or `minCalls` is set", NoLimit: option.Off,
			Doc: "Opens at this many failures in a row while the window has too few calls for a ratio."},
		option.Count{Key: "minCalls", Field: &c.MinCalls, Default: defaultMinCalls, Unset: "`1` for `failureCount`", NoLimit: option.Off,
			Doc: "The calls that the window must hold before a ratio or count applies."},
		option.Duration{Key: "window", Field: &c.Window, Default: 10 * time.Second,
			Doc: "How far back ratios and `failureCount` look."},
		option.Duration{Key: "openFor", Field: &c.OpenFor, Default: defaultOpenFor, Unset: "with no key set, calls are [held](defaults.md) instead",
			Doc: "How long the circuit stays open, rejecting every call."},
		option.Duration{Key: "maxOpenFor", Field: &c.MaxOpenFor,
			Doc: "Each failed trial doubles the break, up to this length."},
		option.Count{Key: "trials", Field: &c.Trials, Default: 1,
			Doc: "The trial calls that must all succeed to close the circuit."},
	}
})

// ForHost returns c for one host's breaker in wrap.PerHost. If c has a Store,
// "/" and host are added to its Key, so that each host is a circuit of its own.
func (c Config) ForHost(host string) Config {
	if c.Store != nil {
		c.Key = cmp.Or(c.Key, c.Name) + "/" + host
	}
	return c
}

// Validate reports every invalid field.
func (c Config) Validate() error {
	return errors.Join(
		valid.Ratio(kind, "FailureRatio", c.FailureRatio),
		valid.Ratio(kind, "SlowRatio", c.SlowRatio),
		valid.Field(c.SlowRatio == 0 || c.SlowCall != 0, kind, "SlowCall", c.SlowCall, "more than 0, because %s is set", valid.Name("SlowRatio")),
		valid.Field(c.SlowRatio != 0 || c.SlowCall <= 0, kind, "SlowRatio", c.SlowRatio, "a ratio above 0, up to 1, because %s is set", valid.Name("SlowCall")),
		valid.Field(c.Window >= 0, kind, "Window", c.Window, "more than 0"),
		valid.Field(c.OpenFor >= 0, kind, "OpenFor", c.OpenFor, "more than 0"),
		valid.Field(c.MaxOpenFor <= 0 || c.MaxOpenFor >= cmp.Or(c.OpenFor, defaultOpenFor), kind, "MaxOpenFor", c.MaxOpenFor,
			"at least %s%s", valid.Name("OpenFor"), valid.Derived(" (%s)", cmp.Or(c.OpenFor, defaultOpenFor))),
		valid.Field(c.Trials >= 0, kind, "Trials", c.Trials, "1 or more"),
		valid.Field(c.Store == nil || !valid.IsNil(c.Store), kind, "Store", "a nil pointer", "a store, or none"),
		valid.Field(c.Store == nil || c.Key != "" || c.Name != "", kind, "Key", "empty", "a name that all replicas use, because Store is set"),
	)
}

// settings are a Config with every default filled in, and what the unset fields meant.
type settings struct {
	Config
	byEvidence bool // no threshold is set
	holds      bool // nor is a timed break
}

func (c Config) withDefaults() *settings {
	s := &settings{Config: c}
	hasThreshold := c.FailureRatio != 0 || c.SlowRatio != 0 || c.FailureCount != 0 || c.ConsecutiveFailures != 0
	s.byEvidence = !hasThreshold && c.QuietFailures == 0 && c.MinCalls == 0 && c.Window == 0
	s.holds = s.byEvidence && c.OpenFor == 0 && c.MaxOpenFor <= 0 && c.Trials == 0 && c.Store == nil
	options.Fill(&s.Config)
	if !hasThreshold && !s.byEvidence {
		s.FailureRatio, s.QuietFailures = defaultRatio, cmp.Or(c.QuietFailures, defaultQuiet)
	}
	if s.FailureCount > 0 || (s.FailureRatio == 0 && s.SlowRatio == 0) { // no one value is the default
		s.MinCalls = c.MinCalls
	}
	if c.Store != nil {
		s.Key = cmp.Or(c.Key, c.Name)
		return s
	}
	return sharer.Share(s)
}

var sharer option.Sharer[settings]

// shown returns a Config that means the same as s. Even a breaker with no
// threshold counts calls in a window, and finishes a break begun before an Update.
func (s *settings) shown() Config {
	c := s.Config
	if s.byEvidence {
		c.Window = 0
	}
	if s.holds {
		c.OpenFor, c.Trials = 0, 0
	}
	return c
}

// tripped returns the reason to open, or "".
func (c *Config) tripped(in tally, streak int) string {
	enough := in.calls >= cmp.Or(c.MinCalls, defaultMinCalls)
	reached := func(n int, ratio float64) bool {
		return ratio > 0 && enough && float64(n)/float64(in.calls) >= ratio
	}
	switch {
	case reached(in.failures, c.FailureRatio),
		c.FailureCount > 0 && in.calls >= c.MinCalls && in.failures >= c.FailureCount:
		return fmt.Sprintf("%d of %d calls failed in %s", in.failures, in.calls, c.Window)
	case reached(in.slow, c.SlowRatio):
		return fmt.Sprintf("%d of %d calls took over %s in %s", in.slow, in.calls, c.SlowCall, c.Window)
	case c.ConsecutiveFailures > 0 && streak >= c.ConsecutiveFailures,
		c.QuietFailures > 0 && !enough && streak >= c.QuietFailures:
		return fmt.Sprintf("%d in a row failed", streak)
	}
	return ""
}

// breakAfter returns the length of the break after this many failed trials.
func (c *Config) breakAfter(failedTrials int) time.Duration {
	switch {
	case c.MaxOpenFor <= 0:
		return c.OpenFor
	case c.OpenFor > c.MaxOpenFor>>failedTrials:
		return c.MaxOpenFor
	}
	return c.OpenFor << failedTrials
}

// Describe implements policies.Describer.
func (b *Breaker) Describe() policies.Description {
	c := b.config.Load()
	d := policies.Description{Policy: kind, Name: c.Name, Settings: options.Settings(c.shown())}
	if c.byEvidence {
		d.Settings = slices.Insert(d.Settings, 0, policies.Setting{Key: "opens", Value: "when nothing succeeds"})
	}
	if c.holds {
		d.Settings = append(d.Settings,
			policies.Setting{Key: "holdsFor", Value: outage.RideOut.String()}, policies.Setting{Key: "trialEvery", Value: outage.TrialEvery.String()})
	}
	if c.Store != nil {
		d.Settings = append(d.Settings, policies.Setting{Key: "shared", Value: "true"}, policies.Setting{Key: "key", Value: c.Key})
	}
	return d
}
