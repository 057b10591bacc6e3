// Package pool is the connection pool that clients use unless they are given a base.
package pool

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/httpquirk"
	"github.com/seawall/seawall/internal/mono"
)

// connectionLife is how long a pool goes on starting calls on the same connections.
const connectionLife = 2 * time.Minute

// pingAfter is how long an HTTP/2 connection may be silent before it is pinged.
// A gRPC server ends a connection that pings more than once in five minutes.
const pingAfter = 5*time.Minute + 10*time.Second

// Shared returns the pool of the whole process.
var Shared = sync.OnceValue(func() http.RoundTripper { return New(nil) })

// New is seawall.NewPool.
func New(configure func(*http.Transport)) http.RoundTripper {
	return &pool{configure: configure}
}

// A pool replaces its whole http.Transport when that comes of age. Closing
// connections one by one would fail the calls that had just chosen them.
type pool struct {
	configure func(*http.Transport)

	current atomic.Pointer[generation]
	mu      sync.Mutex
	retired *generation
}

func (p *pool) RoundTrip(req *http.Request) (*http.Response, error) {
	g := p.enter()
	defer g.leave()
	g.markCertificate(req)
	h := g.host(req)
	if h == nil {
		return g.RoundTrip(req)
	}
	own := h.enter(p)
	if own != nil {
		defer own.leave()
	}
	resp, err := cmp.Or(own, g).RoundTrip(req)
	if (err == nil || cancel.RequestErr(req.Context(), req) == nil) && h.own.Load() == own {
		h.unansweredSince.Store(0)
	}
	return resp, err
}

func (p *pool) enter() *generation {
	for {
		g := p.current.Load()
		if g == nil || mono.Now() >= g.retires {
			g = p.renew(g)
		}
		if g.users.Add(1); p.current.Load() == g {
			return g
		}
		g.leave()
	}
}

func (p *pool) renew(old *generation) *generation {
	p.mu.Lock()
	defer p.mu.Unlock()
	if g := p.current.Load(); g == old || g == nil {
		p.current.Store(p.newGeneration())
		if g != nil {
			p.retired = g
			g.leave()
		}
	}
	return p.current.Load()
}

// transport sets no TLS session cache. A resumed session keeps the identity that
// it began with, and skips the callbacks that choose and verify certificates.
func (p *pool) transport() *http.Transport {
	t := &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 30 * time.Second, KeepAlive: 30 * time.Second}).DialContext,
		TLSClientConfig:       &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:   10 * time.Second,
		ExpectContinueTimeout: time.Second,
		ForceAttemptHTTP2:     true,
		HTTP2:                 &http.HTTP2Config{SendPingTimeout: pingAfter},
		MaxIdleConns:          10_000,
		MaxIdleConnsPerHost:   1024,
		IdleConnTimeout:       90 * time.Second,
	}
	if p.configure != nil {
		p.configure(t)
		t.TLSClientConfig = t.TLSClientConfig.Clone() // net/http writes to it, and the last generation may share it
	}
	t.OnProxyConnectResponse = typeRefusals(t.OnProxyConnectResponse)
	return t
}

type connectHook = func(context.Context, *url.URL, *http.Request, *http.Response) error

// typeRefusals gives the error for a proxy's refusal its status, of which net/http keeps only the text.
func typeRefusals(own connectHook) connectHook {
	return func(ctx context.Context, proxy *url.URL, req *http.Request, resp *http.Response) error {
		if own != nil {
			if err := own(ctx, proxy, req, resp); err != nil {
				return err
			}
		}
		if resp.StatusCode == http.StatusOK {
			return nil
		}
		_, reason, _ := strings.Cut(resp.Status, " ")
		return &httpquirk.TunnelError{Status: resp.StatusCode, Reason: cmp.Or(reason, resp.Status)}
	}
}

// CloneWith implements balance.Cloner.
func (p *pool) CloneWith(adjust func(*http.Transport) error) (http.RoundTripper, error) {
	if err := adjust(p.transport()); err != nil {
		return nil, err
	}
	return New(func(t *http.Transport) {
		if p.configure != nil {
			p.configure(t)
		}
		_ = adjust(t) // it has just accepted a transport like t
	}), nil
}

// CloseIdleConnections retires the current generation, and the next call makes
// another. One that still has calls is left to the last of them; see leave.
func (p *pool) CloseIdleConnections() {
	p.mu.Lock()
	retired, current := p.retired, p.current.Swap(nil)
	if current != nil {
		p.retired = current
		current.users.Add(-1)
	}
	p.mu.Unlock()
	for _, g := range []*generation{retired, current} {
		if g != nil && g.users.Load() == 0 {
			g.closeIdle()
		}
	}
}
