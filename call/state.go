package call

import (
	"net/http"
	"sync/atomic"

	"github.com/seawall/seawall/internal/delivery"
	"github.com/seawall/seawall/internal/inflight"
	"github.com/seawall/seawall/internal/lazy"
	"github.com/seawall/seawall/internal/redact"
)

// A feature is something that only some calls need. It is settled as the call begins.
type feature uint8

const (
	placed   feature = 1 << iota // its attempts keep track of their places, for orders and audiences
	observed                     // it has observers
)

func (c *Call) uses(f feature) bool { return c.features&f == f }

// A flag is one bit of Call.flags.
type flag uint32

const (
	marked            flag = 1 << iota // by MarkIdempotent
	hiddenCredentials                  // by MarkHiddenCredentials
	borrowed                           // by MarkBorrowed
	inDoubt                            // see Write.InDoubt
	endpointsFault                     // by SetEndpointsFault
	detached                           // an attempt may go out after the caller has left
	mayOutliveLimits                   // those that it has from another call might not end it
	tethered                           // its requests leave with a tether
	watched                            // something may be waiting for one of its contexts to end
	spareRequestTaken
	spareBodyTaken
)

func (c *Call) has(f flag) bool { return flag(c.flags.Load())&f != 0 }

// set reports whether f was clear.
func (c *Call) set(f flag) bool { return flag(c.flags.Or(uint32(f)))&f == 0 }

// extras are the part of a Call that is allocated on first use. A call of a plain
// Transport that succeeds at once never needs them; a factory's call always has them.
type extras struct {
	within *Attempt  // of another call, whose base is this one's client
	via    *Failover // that began this call

	defaults *Defaults
	tracked  *inflight.Entry // nil unless its client, or that of the call that it works for, can be shut down

	route       atomic.Pointer[string]
	latestVisit atomic.Pointer[Visit]
	lastSent    atomic.Pointer[http.Request]

	numbered, begun atomic.Int32 // attempts after the first
	elsewhere       atomic.Int32 // failovers that another provider may have received
	doubt           atomic.Pointer[doubt]
	upload          atomic.Pointer[upload]       // the latest
	innerError      atomic.Pointer[innerError]   // the latest
	substitutes     atomic.Pointer[substitute]   // the latest first
	lastError       atomic.Pointer[redact.Error] // the last that an observer was sent
}

var noExtras extras

// readExtras returns the call's extras, for reading only.
func (c *Call) readExtras() *extras {
	if r := c.extras.Load(); r != nil {
		return r
	}
	return &noExtras
}

// writeExtras returns the call's extras, which it makes on first use.
func (c *Call) writeExtras() *extras { return lazy.Get(&c.extras) }

func (c *Call) tracked() *inflight.Entry { return c.readExtras().tracked }

// A baggage is what outer policies have attached to an attempt. Most attempts have
// none. One value is shared by many attempts, so a change makes a copy.
type baggage struct {
	series   *series         // what replays its body
	trace    *delivery.Trace // that of the foreign middleware around it
	gated    *gated          // the innermost Gate ahead of it
	visit    *Visit          // where it is bound, if a balancer has chosen
	place    *place          // where it is in the client's tree of policies
	fallback bool            // a fallback outside would answer
}

var noBaggage baggage

// carried returns a's baggage, for reading only.
func (a *Attempt) carried() *baggage {
	if b := a.baggage.Load(); b != nil {
		return b
	}
	return &noBaggage
}

// repack moves the baggage of a, which has not been sent, into room, where it can be changed.
func (a *Attempt) repack(room *baggage) *baggage {
	*room = *a.carried()
	a.baggage.Store(room)
	return room
}

// sendCarrying is Send with other baggage, which may be nil.
func (a *Attempt) sendCarrying(b *baggage, next http.RoundTripper) (*http.Response, error) {
	defer a.baggage.Store(a.baggage.Swap(b))
	return a.Send(next)
}
