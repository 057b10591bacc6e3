package call

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/seawall/seawall/internal/callctx"
	"github.com/seawall/seawall/internal/delivery"
	"github.com/seawall/seawall/internal/idempotent"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/replay"
	"github.com/seawall/seawall/policies"
)

// SendWithFallback is Send for a policy that has another answer ready. The
// policies inside it can then fail fast, where they would otherwise hold the call.
func (a *Attempt) SendWithFallback(next http.RoundTripper) (*http.Response, error) {
	if a.baggage.Load() == nil {
		return a.sendCarrying(&onlyFallback, next)
	}
	b := *a.carried()
	b.fallback = true
	return a.sendCarrying(&b, next)
}

var onlyFallback = baggage{fallback: true}

// HasFallback reports whether a policy outside sent a with SendWithFallback.
func (a *Attempt) HasFallback() bool { return a.carried().fallback }

// Substitute marks resp as a fallback's answer, fills in what a hand-made
// response tends to lack, and returns it.
func (a *Attempt) Substitute(resp *http.Response) *http.Response {
	a.call.addSubstitute(resp)
	if resp.Request == nil {
		resp.Request = a.Request()
	} else {
		resp.Request = resp.Request.WithContext(a.Context())
	}
	if resp.Header == nil {
		resp.Header = http.Header{}
	}
	if resp.Body == nil {
		resp.Body = http.NoBody
	}
	if resp.Status == "" {
		resp.Status = fmt.Sprintf("%d %s", resp.StatusCode, http.StatusText(resp.StatusCode))
	}
	if resp.Proto == "" {
		resp.Proto, resp.ProtoMajor, resp.ProtoMinor = "HTTP/1.1", 1, 1
	}
	return resp
}

// A substitute is a response that a fallback made up. A call keeps a list of them,
// because attempts that overlap may each get one, and any may be returned.
type substitute struct {
	resp    *http.Response
	earlier *substitute
}

func (c *Call) addSubstitute(resp *http.Response) {
	latest := &c.writeExtras().substitutes
	s := &substitute{resp, latest.Load()}
	for !latest.CompareAndSwap(s.earlier, s) {
		s.earlier = latest.Load()
	}
}

func (c *Call) isSubstitute(resp *http.Response) bool {
	for s := c.readExtras().substitutes.Load(); s != nil; s = s.earlier {
		if s.resp == resp {
			return true
		}
	}
	return false
}

// FromFallback reports whether resp has been through Substitute. No server can fake that.
func FromFallback(resp *http.Response) bool {
	if resp == nil || resp.Request == nil {
		return false
	}
	switch view := callctx.From(resp.Request.Context()).(type) {
	case *attemptContext:
		return view.call.isSubstitute(resp)
	case *result:
		return view.fallback.Value() == resp
	}
	return false
}

// A Failover is a call's request on its way to another provider, through another client.
type Failover struct {
	from   *Attempt
	policy policies.Policy
	ctx    context.Context

	// If the other client has a base URL, it sends a request whose URL is the
	// very value From to Relative instead. Set both or neither.
	From, Relative *url.URL
	// Replaceable names the headers that the first client added by default. The
	// other client's defaults take their place.
	Replaceable []string
}

// Original returns the request as the first provider's client had it. Do not change or send it.
func (f *Failover) Original() *http.Request { return f.from.req }

// BeginFailover says that policy may be about to send the request to another
// provider. From now on an idempotency mark counts for nothing. It returns nil
// if the call has come through that policy already, as when two clients fail
// over to each other. Call End in any case.
func (a *Attempt) BeginFailover(policy policies.Policy) *Failover {
	for f := a.call.readExtras().via; f != nil; f = f.from.call.readExtras().via {
		if f.policy == policy {
			return nil
		}
	}
	a.call.writeExtras().elsewhere.Add(1)
	return &Failover{from: a, policy: policy, ctx: idempotent.Unmark(a.watchedContext())}
}

// Request returns the request with a fresh body, or ErrNotReplayable. Its context
// has the caller's deadline and values, and makes the other client begin a new call.
func (f *Failover) Request() (*http.Request, error) {
	req, err := f.from.lend((*replay.Source).Instead)
	if err != nil {
		return nil, err
	}
	return req.WithContext((*failoverContext)(f)), nil
}

// End records what the other provider may have done, given how its call ended.
// resp and err are both nil if the request was not sent there after all.
func (f *Failover) End(resp *http.Response, err error) {
	state := delivery.NotSent
	if resp != nil || (err != nil && !policies.NotSent(err)) {
		state = delivery.OfOutcome(f.ctx, resp, nil)
		if resp != nil && resp.Request != nil && (resp.Request.Response != nil || policies.Attempts(resp.Request.Context()) > 1) {
			state = delivery.MaybeActedOn // the answer speaks for the last attempt only
		}
	}
	c := f.from.call
	if c.note(nil, state); state != delivery.MaybeActedOn {
		c.writeExtras().elsewhere.Add(-1)
	}
}

// FailedOver reports whether the request is, or may have been, with another provider.
func (c *Call) FailedOver() bool { return c.readExtras().elsewhere.Load() > 0 }

// FailoverOf returns the failover that ctx's request was made for, or nil.
func FailoverOf(ctx context.Context) *Failover {
	f, _ := ctx.Value(callctx.Key{}).(*failoverContext)
	return (*Failover)(f)
}

// A failoverContext is a Failover as a context. It hides the first call.
type failoverContext Failover

func (f *failoverContext) Deadline() (time.Time, bool) { return f.ctx.Deadline() }
func (f *failoverContext) Done() <-chan struct{}       { return f.ctx.Done() }
func (f *failoverContext) Err() error                  { return f.ctx.Err() }

func (f *failoverContext) Value(key any) any {
	if _, ours := key.(callctx.Key); ours {
		return f
	}
	return f.ctx.Value(key)
}

// These implement callctx.View.

func (*failoverContext) Attempt() int     { return 1 }
func (*failoverContext) Attempts() int    { return 1 }
func (*failoverContext) Client() string   { return "" }
func (*failoverContext) Route() string    { return "" }
func (f *failoverContext) Due() mono.Time { return f.from.scope.due() }
