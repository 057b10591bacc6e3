package call

import (
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/delivery"
	"github.com/seawall/seawall/internal/idempotent"
	"github.com/seawall/seawall/internal/layer"
	"github.com/seawall/seawall/policies"
)

// A record is what has become of a call's attempts. sendOutside keeps it.
type record struct {
	furthest   atomic.Int32 // the greatest delivery.State of the attempts that have ended
	outside    atomic.Int32 // attempts that are with a transport now
	sends      atomic.Int32 // attempts that have ever been with a transport or foreign middleware
	lastStatus atomic.Int32
}

// The values of Attempt.sending.
const (
	idle      = iota
	outside   // it is with the base transport, or with foreign middleware
	continued // foreign middleware has passed it on to another policy
)

// NotSent reports whether every attempt so far provably reached no server.
func (c *Call) NotSent() bool { return c.delivery() == delivery.NotSent }

// MaybeActedOn reports whether a server may have acted on any attempt so far.
// An attempt that is still with the transport counts.
func (c *Call) MaybeActedOn() bool { return c.delivery() == delivery.MaybeActedOn }

// MarkMaybeSent is for a policy that sent the request by some means other than
// Send. Afterwards, only an idempotent request is sent again.
func (c *Call) MarkMaybeSent() { c.note(nil, delivery.MaybeActedOn) }

// KeepLastSent makes LastSent work for the attempts that are sent from now on.
func (c *Call) KeepLastSent() { c.writeExtras() } // noteSent records for any call that has extras

// LastSent returns the latest request as the base transport got it, with what inner policies
// added, or nil. If the base is another client, it is that one's. See KeepLastSent.
func (c *Call) LastSent() *http.Request { return c.readExtras().lastSent.Load() }

// MarkHiddenCredentials says that the call carries credentials that its request
// does not show, such as a client certificate, so its answer must not be shared.
func (c *Call) MarkHiddenCredentials() {
	c.set(hiddenCredentials)
	if outer := c.readExtras().within; outer != nil {
		outer.call.MarkHiddenCredentials()
	}
}

// HasHiddenCredentials reports whether MarkHiddenCredentials was called.
func (c *Call) HasHiddenCredentials() bool { return c.has(hiddenCredentials) }

// MarkBorrowed says that the call got the outcome of another call, so that
// LastSent and HasHiddenCredentials say nothing of how that was asked for.
func (c *Call) MarkBorrowed() {
	c.set(borrowed)
	if outer := c.readExtras().within; outer != nil {
		outer.call.MarkBorrowed()
	}
}

// Borrowed reports whether MarkBorrowed was called.
func (c *Call) Borrowed() bool { return c.has(borrowed) }

func (c *Call) delivery() delivery.State {
	if c.outside.Load() > 0 { // first, because an attempt is noted before it stops counting here
		return delivery.MaybeActedOn
	}
	return delivery.State(c.furthest.Load())
}

func (c *Call) note(resp *http.Response, state delivery.State) {
	if resp != nil {
		c.lastStatus.Store(int32(resp.StatusCode))
	}
	if state == delivery.MaybeActedOn && (resp == nil || brokeDown(resp.StatusCode)) {
		c.set(inDoubt)
	}
	raise(&c.furthest, int32(state))
	if outer := c.readExtras().within; outer != nil && state == delivery.MaybeActedOn {
		outer.call.MarkMaybeSent()
	}
}

// brokeDown reports whether status is that of a server that may have failed part-way through its work.
func brokeDown(status int) bool {
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented && status != http.StatusServiceUnavailable
}

// sendOutside passes the attempt to a RoundTripper that is no policy of this
// package: the base transport, or foreign middleware. It is the one place where
// a request leaves Seawall, and so the one that records its delivery.
func (a *Attempt) sendOutside(next http.RoundTripper) (*http.Response, error) {
	if err := a.passGates(); err != nil {
		return nil, err
	}
	t := trip{from: a, sent: a, state: delivery.MaybeActedOn} // if next panics
	if !idempotent.Safe(a.req.Method) {                       // a read needs no proof, and is spared the cost
		t.sent, t.trace = a.traced()
	}
	if a.scope != nil && isUpload(a.req) {
		t.upload = t.sent.watchUpload(a)
		t.sent = &t.upload.Attempt
	}

	c := a.call
	c.sends.Add(1)
	c.outside.Add(1)
	t.sent.sending.Store(outside)
	defer t.end()

	// This check follows the count above. So a policy that has abandoned the
	// attempt either saw it counted, or can be sure that it does not go out.
	err := a.abandonedErr()
	if err == nil && t.trace != nil {
		err = a.errNow()
	}
	if err != nil {
		layer.CloseBody(t.sent.req)
		t.state = delivery.NotSent
		return nil, err
	}
	req := t.sent.Request()
	c.noteSent(req)
	var resp *http.Response
	if t.upload != nil {
		resp, err = t.upload.send(next)
	} else {
		resp, err = next.RoundTrip(req)
	}
	switch {
	case err != nil || resp == nil:
		resp, err = nil, noResponse(resp, err)
	case resp.Request == nil || resp.Request.URL == nil:
		resp.Request = req
	case resp.Request != req && FromFallback(resp): // that of a client which is our base
		c.addSubstitute(resp)
	}
	t.resp, t.state = resp, t.sent.judge(t.trace, resp, err)
	return resp, err
}

// A trip is one attempt's stay outside.
type trip struct {
	from, sent *Attempt        // sent has what the trace and the upload add
	trace      *delivery.Trace // nil for a read
	upload     *upload         // nil unless the body needs watching
	resp       *http.Response
	state      delivery.State
}

func (t *trip) end() {
	c := t.from.call
	c.note(t.resp, t.state)
	t.from.carried().trace.Exclude(t.trace)
	if t.sent.sending.Swap(idle) == outside {
		c.outside.Add(-1)
	}
	if t.upload != nil {
		t.upload.finish(t.resp)
	}
}

// traced returns the same attempt with a trace of what the transport does with it.
func (a *Attempt) traced() (*Attempt, *delivery.Trace) {
	all := new(struct {
		Attempt
		trace delivery.Trace
		room  baggage
	})
	all.inherit(all.trace.Start(a.ctx, isUpload(a.req)), a, a.req)
	all.repack(&all.room).trace = &all.trace
	return &all.Attempt, &all.trace
}

func (c *Call) noteSent(req *http.Request) {
	if e := c.extras.Load(); e != nil {
		e.lastSent.Store(req)
		if e.within != nil && e.within.continuesAs(req) {
			e.within.call.noteSent(req)
		}
	}
}

// An innerError is what the policies beyond foreign middleware returned for an attempt.
type innerError struct {
	of  *Attempt
	err error
}

// judge returns how far an attempt got that came back from outside with resp or err.
func (a *Attempt) judge(trace *delivery.Trace, resp *http.Response, err error) delivery.State {
	if inner := a.call.readExtras().innerError.Load(); inner != nil && inner.of == a && errors.Is(err, inner.err) && trace.Connections() == 0 {
		return delivery.NotSent // nothing to add to what the policies beyond the middleware have recorded
	}
	state := trace.Judge(a.ctx, resp, err)
	if e, ok := errors.AsType[*policies.Error](err); ok && !e.Unsent && state == delivery.NotSent {
		return delivery.MaybeActedOn // the call that ended in a rejection had got further before
	}
	return state
}

var errNoResponse = errors.New("seawall: the base transport returned neither a response nor an error")

// noResponse holds a RoundTripper to its contract, so that no policy has to. It
// returns the error for an outcome that has one, or that has no response.
func noResponse(resp *http.Response, err error) error {
	if err == nil {
		return errNoResponse
	}
	body.Close(resp)
	return err
}
