// Package call is what a policy is written with. Seawall's own policies use
// nothing else, so a policy of yours can do all that they do.
//
// A [Call] is one request on its way through a client. It remembers what all of
// its attempts share: how many there were, and whether a server may have acted
// on any. An [Attempt] is one try, as one policy sees it. A policy is a function
// that gets an Attempt and, usually, sends it on:
//
//	func (p *Policy) Wrap(next http.RoundTripper) http.RoundTripper {
//		return call.Wrap(next, func(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
//			return a.Send(next)
//		})
//	}
//
// From there it can refuse the attempt ([Attempt.Reject]), make it wait
// ([Attempt.Wait]), bound it in time ([Attempt.SendWithin]), try again
// ([Attempt.Repeat]), learn when the response's body ends ([Attempt.OnEnd]) and
// tell observers ([Attempt.Emit]).
package call

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/callctx"
	"github.com/seawall/seawall/internal/clientstate"
	"github.com/seawall/seawall/internal/delivery"
	"github.com/seawall/seawall/internal/inflight"
	"github.com/seawall/seawall/internal/layer"
	"github.com/seawall/seawall/internal/lazy"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/internal/replay"
)

// A Call is one request that a client was asked to send, with all of its
// attempts. Each redirect hop is a call of its own. It is safe for concurrent use.
//
// Every call allocates one, and its size is much of what a call costs. So what
// only some calls need is in extras.
type Call struct {
	first  Attempt
	client *clientstate.State
	extras atomic.Pointer[extras]

	notes outage.Notes
	record
	timer

	flags    atomic.Uint32
	features feature
	status   uint16 // of the response that an observed call returned

	// A call that succeeds at once needs one copy of the request and one
	// wrapper of the response's body. They are here to save two allocations.
	spareRequest http.Request
	spareBody    responseBody
}

// From returns the call whose attempt ctx derives from, or nil.
func From(ctx context.Context) *Call {
	if a := attemptIn(ctx); a != nil {
		return a.call
	}
	return nil
}

// Client returns the name of the call's client, or "".
func (c *Call) Client() string { return c.client.ClientName() }

// Attempts returns how many attempts have begun.
func (c *Call) Attempts() int { return int(c.readExtras().begun.Load()) + 1 }

// SetRoute names the call's operation in events and metrics, unless the caller
// named it with policies.WithResource. *pattern must not change afterwards.
func (c *Call) SetRoute(pattern *string) { c.writeExtras().route.Store(pattern) }

// Route returns what was given to SetRoute, or "".
func (c *Call) Route() string {
	if pattern := c.readExtras().route.Load(); pattern != nil {
		return *pattern
	}
	return ""
}

// MarkIdempotent has the effect of policies.MarkIdempotent, for every policy of the call.
func (c *Call) MarkIdempotent() { c.set(marked) }

// Run sends req through chain as a new call of client. It is how a
// seawall.Transport and a factory's client begin a call; a policy has no use for it.
// Only a factory's client has defaults.
func Run(client *clientstate.State, defaults *Defaults, req *http.Request, chain http.RoundTripper) (resp *http.Response, err error) {
	if err := CheckRequest(req); err != nil {
		return nil, err
	}
	req = Fresh(req)
	around := callctx.From(req.Context())
	var c *Call
	if client.Calls == nil {
		c = new(Call).begin(client, req, around)
	} else {
		t := new(trackedCall)
		t.extras.Store(&t.room)
		c = t.begin(client, req, around)
		t.room.defaults, t.room.tracked = defaults, &t.entry
		c.first.ctx = client.Calls.Add(req.Context(), &t.entry)
		defer func() { t.untrackAfter(resp) }() // after a panic too
		if err := client.Calls.Refusal(req.Response != nil); err != nil {
			layer.CloseBody(c.first.req)
			return nil, c.first.Explain(err)
		}
	}
	if client.Observers() == nil && req.Context().Value(callctx.ObserversKey{}) == nil {
		resp, err = c.first.Send(chain)
		return c.exit(req, around, resp, err)
	}
	c.features |= observed
	began := mono.Now()
	resp, err = c.first.Send(chain)
	return c.exit(req, around, resp, c.emitFinished(began, resp, err))
}

// A trackedCall is that of a factory's client, which can be shut down.
type trackedCall struct {
	Call
	room  extras
	entry inflight.Entry
}

// untrackAfter lets a shutdown wait for resp's body. resp may be nil.
func (c *trackedCall) untrackAfter(resp *http.Response) {
	c.entry.Redirects = resp != nil && body.Redirect(resp)
	c.first.OnEnd(resp, &c.entry)
	if c.first.HasBody(resp) && body.Upgraded(resp) {
		conn := new(inflight.Entry)
		c.first.OnEnd(resp, conn)
		c.client.Calls.AddUpgraded(resp.Body, conn)
	}
}

// runBare sends req as a new call that a policy begins, because it is in no client.
func runBare(l *policyLayer, req *http.Request) (*http.Response, error) {
	req = Fresh(req)
	around := callctx.From(req.Context())
	c := new(Call).begin(lazy.Get(&l.client), req, around)
	if outer := c.readExtras().within; outer != nil {
		// Middleware has changed the request beyond recognition, or is making one of its own.
		c.client, c.features = outer.call.client, outer.call.features
		if from := outer.carried(); from.place != nil || from.fallback {
			c.first.baggage.Store(&baggage{place: from.place, fallback: from.fallback})
		}
	}
	resp, err := c.first.Send(l)
	return c.exit(req, around, resp, err)
}

// begin makes c a call for req. around is what req's context says of another call.
func (c *Call) begin(client *clientstate.State, req *http.Request, around callctx.View) *Call {
	if c.client = client; client.Orders() != nil || client.Observers() != nil {
		c.features = placed
	}
	c.beginFirst(req.Context(), replay.MeterStream(req))
	switch around := around.(type) {
	case *attemptContext:
		outer := (*Attempt)(around)
		c.first.scope = around.limitsOver(req.Context())
		// Nothing shows whether there is a context.WithoutCancel beneath a context.WithCancel.
		if c.first.scope != nil && !outer.continuesAs(req) && req.Context().Done() != around.Done() {
			c.set(mayOutliveLimits)
		}
		if outer.sending.Load() != idle {
			e := c.writeExtras()
			e.within, e.tracked = outer, outer.call.tracked()
		}
	case *result:
		if around.values != nil {
			c.set(tethered)
		}
	case *failoverContext:
		e := c.writeExtras()
		e.via, e.tracked, c.first.scope = (*Failover)(around), around.from.call.tracked(), around.from.scope
	}
	if req.Response != nil { // a server has answered the hop before
		c.furthest.Store(int32(delivery.MaybeActedOn))
	}
	return c
}

func (c *Call) beginFirst(ctx context.Context, req *http.Request) {
	a := &c.first
	a.call, a.ctx, a.req, a.number = c, ctx, req, 1
}

var errNilURL = errors.New("http: nil Request.URL")

// CheckRequest returns net/http's error, and closes the body, if req lacks the
// URL that every policy relies on. Run and Wrap do this themselves.
func CheckRequest(req *http.Request) error {
	if req.URL != nil {
		return nil
	}
	layer.CloseBody(req)
	return errNilURL
}
