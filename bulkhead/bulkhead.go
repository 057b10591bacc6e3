// Package bulkhead limits how many calls are in flight at once.
//
// When a dependency slows down, calls to it pile up until they have taken every
// goroutine, connection and byte that the service has. A bulkhead gives the
// dependency a fixed share, and rejects or queues the rest. Where nobody knows
// the right share, an adaptive bulkhead finds it.
package bulkhead

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/lazy"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/internal/queue"
	"github.com/seawall/seawall/internal/valid"
	"github.com/seawall/seawall/policies"
)

const kind = "bulkhead"

// ErrFull is matched by the error of a call that a bulkhead rejected. It matches policies.ErrRejected.
var ErrFull = fault.Sentinel("seawall: bulkhead full", policies.ErrRejected)

// Bulkhead is a concurrency limit. Give one to several clients to make them share it.
type Bulkhead struct {
	unset defaultLimit

	mu       sync.Mutex
	config   Config
	inFlight int
	queue    queue.Queue[waiter]
	bodies   atomic.Int64 // the slots that response bodies hold

	adaptive  atomic.Pointer[controller] // nil while the limit is fixed; changed under mu
	announced int                        // the adaptive limit that events last gave

	limitUnset atomic.Bool // far from unset, which every call writes to
}

// New returns a bulkhead. It panics if c is invalid.
func New(c Config) *Bulkhead {
	b := new(Bulkhead)
	valid.Must(b.Update(c))
	return b
}

// Wrap implements policies.Policy. A call holds its slot until its response
// body has been read or closed, or its context ends.
func (b *Bulkhead) Wrap(next http.RoundTripper) http.RoundTripper {
	return call.WrapServer(next, (*server)(b))
}

// Do runs fn in a slot, or returns why it got none. It guards work that is not HTTP, such as a SQL query.
func (b *Bulkhead) Do(ctx context.Context, fn func(context.Context) error) error {
	return call.Do(ctx, (*server)(b).Serve, fn)
}

// A server is a Bulkhead as package call sees it.
type server Bulkhead

func (s *server) Serve(a *call.Attempt, next http.RoundTripper) (resp *http.Response, err error) {
	b := (*Bulkhead)(s)
	if b.limitUnset.Load() {
		return b.serveUnset(a, next)
	}
	if err := b.acquire(a); err != nil {
		return nil, err
	}
	held := false
	defer func() {
		if !held {
			b.release()
		}
	}()
	if b.adaptive.Load() == nil {
		resp, err = a.Send(next)
	} else {
		resp, err = b.sendMeasured(a, next)
	}
	if held = a.HasBody(resp); held {
		b.bodies.Add(1)
		a.Hold(resp, (*bodySlot)(b))
	}
	return resp, err
}

type bodySlot Bulkhead

func (s *bodySlot) BodyEnded(error) {
	s.bodies.Add(-1)
	(*Bulkhead)(s).release()
}

// InFlight returns the number of slots in use.
func (b *Bulkhead) InFlight() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.inFlight + b.unset.Awaiting()
}

// Queued returns the number of calls waiting for a slot.
func (b *Bulkhead) Queued() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.queue.Len() + b.unset.Held()
}

// Limit returns the number of slots there are now, or a negative number if there is no limit.
func (b *Bulkhead) Limit() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.config.limitUnset() {
		return outage.LimitCalls
	}
	b.rest()
	return b.limit()
}

// Idle implements policies.Idler. An adaptive bulkhead is not idle while its limit is lowered.
func (b *Bulkhead) Idle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.rest()
	return b.inFlight+b.unset.Awaiting() == 0 && b.limit() == b.config.MaxConcurrent
}

// Config returns the settings in force, with defaults filled in. An unset limit stays 0.
func (b *Bulkhead) Config() Config {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.config
}

// Update resizes the bulkhead. Calls keep their slots and their places in the
// queue; under a lower limit, none is admitted until enough have ended. An
// adaptive limit stays where it is, if that is between the new floor and ceiling.
func (b *Bulkhead) Update(c Config) error {
	if err := c.Validate(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.config = c.withDefaults()
	b.limitUnset.Store(c.limitUnset())
	if c.Adaptive {
		lazy.Get(&b.adaptive).bound(max(b.config.MinConcurrent, 1), b.config.MaxConcurrent)
	} else {
		b.adaptive.Store(nil)
	}
	b.announced = b.limit()
	b.admitQueued()
	return nil
}
