package call

import (
	"net/http"
	"sync/atomic"

	"github.com/seawall/seawall/internal/clientstate"
	"github.com/seawall/seawall/internal/delivery"
	"github.com/seawall/seawall/internal/layer"
	"github.com/seawall/seawall/internal/replay"
)

// Serve is a policy's part in one attempt. It sends a through next, or rejects
// it, and closes every response that it does not return.
type Serve func(a *Attempt, next http.RoundTripper) (*http.Response, error)

// A Server is to Serve what http.Handler is to http.HandlerFunc.
type Server interface {
	Serve(a *Attempt, next http.RoundTripper) (*http.Response, error)
}

// Serve calls f.
func (f Serve) Serve(a *Attempt, next http.RoundTripper) (*http.Response, error) { return f(a, next) }

// Wrap returns a RoundTripper that runs serve for each attempt, for a policy's
// own Wrap to return. If a request is in no call yet, it begins one.
func Wrap(next http.RoundTripper, serve Serve) http.RoundTripper { return WrapServer(next, serve) }

// WrapServer is Wrap for a Server, which saves two function calls in each attempt.
func WrapServer(next http.RoundTripper, s Server) http.RoundTripper {
	var l *policyLayer
	if inner, ok := next.(*policyLayer); ok {
		l = inner.spare.Swap(nil)
	}
	if l == nil {
		l = new(policyLayer)
	}
	l.next, l.server = next, s
	return l
}

type policyLayer struct {
	next   http.RoundTripper
	server Server
	needs  feature                           // a call that does not use it passes the layer by
	client atomic.Pointer[clientstate.State] // for the calls that begin here; nil until one does
	spare  atomic.Pointer[policyLayer]       // room for the first layer that is put around it, or nil
}

// offer gives room to the layers that will be put around l, one around the other.
// A chain that is one object costs the cache and the garbage collector less.
func (l *policyLayer) offer(room []policyLayer) {
	for i := range room {
		l.spare.Store(&room[i])
		l = &room[i]
	}
}

func (l *policyLayer) CloseIdleConnections() { layer.CloseIdle(l.next) }

// RoundTrip is reached only from outside this package: by a caller, or by
// foreign middleware between two policies. Attempt.Send goes straight to the server.
func (l *policyLayer) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := CheckRequest(req); err != nil {
		return nil, err
	}
	outer := attemptIn(req.Context())
	if outer == nil || !outer.continuesAs(req) {
		return runBare(l, req)
	}
	return outer.continueWith(req, func(a *Attempt) (*http.Response, error) { return a.Send(l) })
}

// continuesAs reports whether req is a's request, passed on by the middleware
// that a was sent to. That may have rewritten the host or the path. A request
// that differs in more is taken for the middleware's own, such as one for a token.
func (a *Attempt) continuesAs(req *http.Request) bool {
	return a.sending.Load() != idle && req.Method == a.req.Method &&
		(req.URL.Host == a.req.URL.Host || req.URL.Path == a.req.URL.Path)
}

// continueWith takes a back from foreign middleware, as req, and has send deal with it.
func (a *Attempt) continueWith(req *http.Request, send func(*Attempt) (*http.Response, error)) (*http.Response, error) {
	if a.sending.CompareAndSwap(outside, continued) {
		a.call.outside.Add(-1)
		a.reopenGates()
	}
	inner := a.WithRequest(replay.MeterStream(req))
	resp, err := send(inner)
	if err != nil {
		innerErr := inner.Explain(err)
		a.call.writeExtras().innerError.Store(&innerError{a, innerErr})
		return nil, innerErr
	}
	return resp, nil
}

// Send passes the attempt to next and returns how it ended. It returns either a
// response or an error. Send an Attempt once; Again gives the next.
func (a *Attempt) Send(next http.RoundTripper) (resp *http.Response, err error) {
	c := a.call
	if a.number > 1 {
		raise(&c.writeExtras().begun, a.number-1)
	}
	l, ok := next.(*policyLayer)
	for ok && !c.uses(l.needs) { // an optional layer, with nothing to do for this call
		next = l.next
		l, ok = next.(*policyLayer)
	}
	if ok {
		a.stepIn()
		sends := c.sends.Load()
		if resp, err = l.server.Serve(a, l.next); c.sends.Load() == sends {
			// The policy had the outcome from somewhere else, or refused the attempt.
			if err != nil || resp == nil {
				resp, err = nil, noResponse(resp, err)
			}
			c.note(resp, delivery.OfOutcome(a.ctx, resp, err))
		}
	} else {
		resp, err = a.sendOutside(next)
	}
	if resp == nil || resp.StatusCode >= http.StatusBadRequest {
		a.noteDoubt(resp, err)
	}
	return resp, err
}

// raise makes n at least least.
func raise(n *atomic.Int32, least int32) {
	for old := n.Load(); old < least && !n.CompareAndSwap(old, least); {
		old = n.Load()
	}
}
