package call

import (
	"context"
	"net/http"
)

// An Endpoint is one of several servers behind a URL, as a balancer has chosen it
// for one attempt. The request keeps its logical URL until it has left every policy.
type Endpoint interface {
	// Address names the server in events.
	Address() string
}

// A Visit is an attempt that has an Endpoint. A balancer makes it part of its
// own record of the attempt, which saves an allocation.
type Visit struct {
	attempt  Attempt
	room     baggage
	endpoint Endpoint
}

// PassGates waits at each Gate now, where Send would wait last of all. A balancer
// must not choose for an attempt that has yet to wait, nor blame the endpoint for that.
func (a *Attempt) PassGates() error { return a.passGates() }

// At returns the same attempt, bound for e. It lives in v, which serves only once.
func (a *Attempt) At(e Endpoint, v *Visit) *Attempt {
	v.attempt.inherit(a.ctx, a, a.req)
	v.attempt.repack(&v.room).visit, v.endpoint = v, e
	a.call.writeExtras().latestVisit.Store(v)
	return &v.attempt
}

// LastEndpoint returns what was last given to At, or nil.
func (c *Call) LastEndpoint() Endpoint {
	if v := c.readExtras().latestVisit.Load(); v != nil {
		return v.endpoint
	}
	return nil
}

// EndpointOf returns the endpoint that ctx's attempt is bound for, or nil.
func EndpointOf(ctx context.Context) Endpoint {
	if a := attemptIn(ctx); a != nil && a.carried().visit != nil {
		return a.carried().visit.endpoint
	}
	return nil
}

// SetEndpointsFault is for a balancer to call as an attempt begins and ends. See EndpointsFault.
func (c *Call) SetEndpointsFault(is bool) {
	if is {
		c.set(endpointsFault)
	} else {
		c.flags.And(^uint32(endpointsFault))
	}
}

// EndpointsFault reports whether the call's latest failure was that of one
// endpoint while others are healthy. It then says nothing of the host as a whole.
func (c *Call) EndpointsFault() bool { return c.has(endpointsFault) }

// Endpoint returns the address for the attempt's events. A policy outside the
// balancer gets the latest, unless that was chosen before its attempt began.
func (a *attemptContext) Endpoint() string {
	v := a.carried().visit
	if v == nil {
		v = a.call.readExtras().latestVisit.Load()
	}
	if v == nil || v.attempt.number < a.number {
		return ""
	}
	return v.endpoint.Address()
}

// answeredBy returns the address that resp came from, or "". After a race, that need not be the latest.
func (c *Call) answeredBy(resp *http.Response) string {
	if resp != nil && resp.Request != nil && c.readExtras().latestVisit.Load() != nil {
		if e := EndpointOf(resp.Request.Context()); e != nil {
			return e.Address()
		}
	}
	return ""
}

// ReplaceBase returns next with another base transport, which replace makes from
// the present one. next is what a client's last policy is wrapped around; any
// other RoundTripper is taken for the base itself. Observers still see each
// attempt before the new base does.
func ReplaceBase(next http.RoundTripper, replace func(base http.RoundTripper) http.RoundTripper) http.RoundTripper {
	if l, ok := next.(*policyLayer); ok {
		if _, isBase := l.server.(*baseLayer); isBase {
			return WrapBase(replace(l.next))
		}
	}
	return replace(next)
}
