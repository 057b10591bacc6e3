// Package retry repeats attempts that failed for a passing reason.
//
// Retries hide a blip, and can turn an outage into a storm or one payment into
// three. So a request is repeated only when that cannot repeat a side effect,
// and New draws its retries from a budget that successes refill.
//
// A download that breaks part-way is continued where it stopped, if the server
// can prove that the rest belongs to the same object.
package retry

import (
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/budget"
	"github.com/seawall/seawall/internal/valid"
	"github.com/seawall/seawall/policies"
)

const kind = "retry"

// Policy retries. Its state is its budget, and which calls keep failing.
type Policy struct {
	config   atomic.Pointer[settings]
	budget   budget.Budget
	streaks  streaks
	waste    waste
	progress progress
	probed   atomic.Int64 // the mono.Time of the last backup to a silent host
}

// New returns a retry policy. It panics if c is invalid.
func New(c Config) *Policy {
	p := new(Policy)
	valid.Must(p.Update(c))
	return p
}

// Immediately retries up to retries times, 0 or more, with no budget and no
// wait but a Retry-After.
func Immediately(retries int) *Policy {
	valid.Must(valid.Field(retries >= 0, kind, "retries", retries, "0 or more"))
	return New(Config{MaxAttempts: retries + 1, Budget: -1, Backoff: func() backoff.BackOff { return &backoff.ZeroBackOff{} }})
}

// WaitAndRetry retries once after each of waits, with no jitter and no budget.
func WaitAndRetry(waits ...time.Duration) *Policy {
	return New(Config{MaxAttempts: len(waits) + 1, Waits: waits, Budget: -1})
}

// Config returns the settings in force, with defaults filled in. While the
// policy uses its judgement, MaxAttempts and Budget stay zero, since setting them ends that.
func (p *Policy) Config() Config {
	s := p.config.Load()
	c := s.Config
	if c.Waits = slices.Clone(c.Waits); s.automatic {
		c.MaxAttempts, c.Budget = 0, 0
	}
	if c.If == nil {
		c.If = policies.Transient
	}
	if c.Resend == nil {
		c.Resend = policies.SafeToResend
	}
	return c
}

// Update changes the settings of calls that begin from now on, and keeps the budget.
func (p *Policy) Update(c Config) error {
	if err := c.Validate(); err != nil {
		return err
	}
	p.config.Store(c.withDefaults())
	return nil
}

// Wrap implements policies.Policy.
func (p *Policy) Wrap(next http.RoundTripper) http.RoundTripper {
	return call.WrapServer(next, (*server)(p))
}

// A server is a Policy as package call sees it.
type server Policy

func (s *server) Serve(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
	p := (*Policy)(s)
	c := p.config.Load()
	if c.MaxAttempts == 1 {
		return a.Send(next)
	}
	r := run{settings: c, policy: p, next: next}
	return a.Repeat(r.until)
}

// spend takes one retry from the budget, or returns why there is none.
func (p *Policy) spend(c *Config, priority policies.Priority) (declined string) {
	if c.Budget < 0 {
		return ""
	}
	return p.budget.Spend(c.Budget, earnedPerSecond, priority)
}
