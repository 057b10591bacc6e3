package call

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/seawall/seawall/internal/mono"
)

// A Detached is an attempt that works for several callers, and so ends with
// none of them in particular. It is safe for concurrent use.
type Detached struct {
	// The scope is on no timer. Its deadline only tells inner policies how long a wait is worth it.
	scope scope
}

// Detach returns the same attempt for a goroutine that works for other callers
// too. It keeps the values of a's context, but neither that nor any limit around
// a can end it: only End does, which must be called.
func (a *Attempt) Detach() *Detached {
	a.call.set(detached)
	d := new(Detached)
	s := &d.scope
	s.context.Start(context.WithoutCancel(a.ctx))
	s.inherit(&s.context, a, a.clone())
	s.req.Cancel = nil //nolint:staticcheck // it is the first caller's alone
	s.scope, s.limit = s, &noLimit
	d.Extend(a)
	return d
}

// Send is Attempt.Send.
func (d *Detached) Send(next http.RoundTripper) (*http.Response, error) { return d.scope.Send(next) }

// Head is Attempt.Head.
func (d *Detached) Head() *http.Request { return d.scope.req }

// Extend says that a waits for d too. Inside d, policies.Deadline is the latest of those who have.
func (d *Detached) Extend(a *Attempt) {
	due, latest := a.scope.due(), &d.scope.headersDue
	if deadline, ok := a.ctx.Deadline(); ok {
		due = min(due, mono.Now().Add(time.Until(deadline)))
	}
	for old := latest.Load(); old < int64(due) && !latest.CompareAndSwap(old, int64(due)); {
		old = latest.Load()
	}
}

// ShuttingDown returns a channel that is closed when the factory of a's client
// begins to shut down, or nil. Whoever waits for a Detached then calls EndWaits.
func (a *Attempt) ShuttingDown() <-chan struct{} { return a.call.tracked().WakesOnDrain() }

// EndWaits passes a shutdown on to the policies inside d. The factory cannot
// reach them once the caller who began d has left.
func (d *Detached) EndWaits() { d.scope.ShuttingDown() } // asking during a shutdown closes the channel

// End ends d's context as that of last, the caller who stayed longest, has
// ended. So a breaker inside still tells a deadline from a cancellation.
func (d *Detached) End(last *Attempt) {
	switch err := last.Err(); {
	case err == nil:
		d.scope.context.Release()
	case errors.Is(cmp.Or(last.ctx.Err(), err), context.DeadlineExceeded):
		d.scope.context.Cancel(context.DeadlineExceeded, cmp.Or(context.Cause(last.ctx), err))
	default:
		d.scope.context.Cancel(context.Canceled, cmp.Or(context.Cause(last.ctx), err))
	}
}
