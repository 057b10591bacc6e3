package clientfactory

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/balance"
	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/callctx"
	"github.com/seawall/seawall/internal/clientstate"
	"github.com/seawall/seawall/internal/idempotent"
	"github.com/seawall/seawall/internal/inflight"
	"github.com/seawall/seawall/internal/layer"
	"github.com/seawall/seawall/internal/pool"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/wrap"
)

// A client is the http.RoundTripper behind one name.
type client struct {
	setup atomic.Pointer[setup]
	state clientstate.State
	calls inflight.Set
	name  string

	controlling sync.Mutex                     // orders controls and changes of setup; no callback runs under it
	standing    atomic.Pointer[standingOrders] // nil until the first control
	obeyed      obeyed
}

func newClient(name string) *client {
	c := &client{name: name}
	c.state.Name, c.state.Calls = &c.name, &c.calls
	return c
}

// A setup is one Config, ready to serve. A call and its redirects keep the one that they began with.
type setup struct {
	chain    http.RoundTripper
	base     *url.URL
	header   http.Header
	query    *defaultQuery
	defaults call.Defaults // the three above, for policies
	jar      http.CookieJar
	policy   policies.Policy
	standard policies.Policy   // the implicit Standard, if that is what it runs
	balancer *balance.Balancer // nil without endpoints
	baseRoom url.URL
}

// configure makes config the client's setup. Call applyOrders afterwards, outside all locks.
func (c *client) configure(config Config, observers *policies.Observers) error {
	if err := config.Validate(); err != nil {
		return fmt.Errorf("client %q: %w", c.name, err)
	}
	old := c.setup.Load()
	s := &setup{jar: config.Jar, query: newDefaultQuery(config.Query)}
	if base, _ := parseBase(config.BaseURL); base != nil { // valid, as checked above
		s.baseRoom, s.base = *base, &s.baseRoom
	}
	for name, values := range config.Header {
		if s.header == nil {
			s.header = http.Header{}
		}
		for _, value := range values {
			s.header.Add(name, value)
		}
	}
	if s.defaults = (call.Defaults{BaseURL: s.base, Header: s.header}); s.query != nil {
		s.defaults.Query = s.query.values
	}
	if len(config.Policies) == 0 {
		if old != nil && old.standard != nil {
			s.standard = old.standard
		} else {
			s.standard = seawall.Standard(seawall.StandardConfig{})
		}
		config.Policies = []policies.Policy{s.standard}
	}
	if config.Base == nil {
		config.Base = pool.Shared()
	}
	if s.balancer = balancerFor(config, old); s.balancer != nil {
		config.Policies = append(slices.Clip(config.Policies), s.balancer)
	}
	if s.policy = s.standard; s.policy == nil || s.balancer != nil {
		s.policy = wrap.Chain(config.Policies...)
	}
	s.chain = s.policy.Wrap(call.WrapBase(config.Base))

	c.controlling.Lock()
	defer c.controlling.Unlock()
	if orders := c.standing.Load(); orders != nil {
		c.setOrders(orders.forPolicy(s.policy))
	}
	if old != nil {
		c.state.Move(old.policy, s.policy)
	}
	c.setup.Store(s)
	c.state.SetObservers(observers, s.policy)
	return nil
}

func (c *client) CloseIdleConnections() { layer.CloseIdle(c.setup.Load().chain) }

func (c *client) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := call.CheckRequest(req); err != nil {
		return nil, err
	}
	req = call.Fresh(req)
	previous := c.previousHop(req)
	s := c.setup.Load()
	switch {
	case previous != nil:
		s = previous.setup
	case s.base == nil && s.header == nil && s.query == nil && s.jar == nil && req.URL.IsAbs():
		return c.sendAsItIs(s, req)
	}

	h := &hop{client: c, setup: s}
	if err := h.prepare(req, previous); err != nil {
		layer.CloseBody(req)
		return nil, &policies.Error{Policy: "request", Name: c.name, Client: c.name, Detail: "not sent", Err: err, Unsent: idempotent.IsFirstSending(req)}
	}
	resp, err := call.Run(&c.state, &s.defaults, &h.req, s.chain)
	if err != nil {
		return nil, err
	}
	h.finish(resp)
	return resp, nil
}

// sendAsItIs makes a hop only for a redirect, which must find the setup that its call began with.
func (c *client) sendAsItIs(s *setup, req *http.Request) (*http.Response, error) {
	resp, err := call.Run(&c.state, nil, req, s.chain)
	if err == nil && body.Redirect(resp) {
		h := &hop{client: c, setup: s}
		_ = h.prepare(req, nil) // an absolute URL cannot fail
		h.finish(resp)
	}
	return resp, err
}

// A redirected is the context of a redirect's Request. The next hop finds its predecessor there.
type redirected struct {
	context.Context
	hop *hop
}

func (r *redirected) Value(key any) any {
	if key == r.hop.client {
		return r.hop
	}
	return r.Context.Value(key)
}

// Callers implements callctx.Leftover, so that call.Fresh takes r off a request that is sent again.
func (r *redirected) Callers(callctx.Key) context.Context { return r.Context }

// previousHop returns the hop whose response redirected to req, or nil.
func (c *client) previousHop(req *http.Request) *hop {
	if req.Response == nil || req.Response.Request == nil {
		return nil
	}
	h, _ := req.Response.Request.Context().Value(c).(*hop)
	return h
}
