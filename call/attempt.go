package call

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/callctx"
	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/httpquirk"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/policies"
)

// An Attempt is one try at a call, as one policy sees it: a request and its
// context. Only one goroutine at a time may send it.
type Attempt struct {
	call    *Call
	ctx     context.Context              // the parent of Context
	req     *http.Request                // its own context does not count
	scope   *scope                       // the innermost limit around it, or nil
	baggage atomic.Pointer[baggage]      // nil if there is none
	copied  atomic.Pointer[http.Request] // req with Context, once it has been asked for
	sending atomic.Int32                 // idle, outside or continued
	number  int32
}

// Call returns the call that a belongs to.
func (a *Attempt) Call() *Call { return a.call }

// Number returns 1 for a call's first attempt, and one more for each later one.
func (a *Attempt) Number() int { return int(a.number) }

// Context returns the attempt's context. A request that is sent with it through
// another client, to fetch a token for instance, is a call of its own.
func (a *Attempt) Context() context.Context { return (*attemptContext)(a) }

// Request returns the attempt's request, with Context. Do not change it; use
// WithHeader or WithRequest. The first use makes a copy, which Head saves.
func (a *Attempt) Request() *http.Request {
	if req := a.copied.Load(); req != nil {
		return req
	}
	req := &a.call.spareRequest
	if !a.call.set(spareRequestTaken) {
		req = new(http.Request)
	}
	ctx := a.Context()
	if a.call.has(tethered) {
		ctx = newTether(ctx)
	}
	*req = *a.req.WithContext(ctx)
	a.copied.Store(req)
	return req
}

// Head returns the request for reading its method, URL and headers. Its context
// is not the attempt's, so do not send it.
func (a *Attempt) Head() *http.Request { return a.req }

// Outcome is policies.OutcomeOf for this attempt.
func (a *Attempt) Outcome(resp *http.Response, err error) policies.Outcome {
	if err == nil {
		return policies.OutcomeOf(a.req, resp, nil)
	}
	return policies.OutcomeOf(a.req.WithContext(a.ctx), resp, err)
}

// CallersFault reports whether err says nothing of the server, because net/http
// could not send the request as it is, or the request's own body stalled.
func (a *Attempt) CallersFault(err error) bool {
	return errors.Is(err, fault.ErrStalled) || errors.Is(context.Cause(a.ctx), fault.ErrStalled) || httpquirk.Malformed(a.req, err)
}

// Err says why nobody waits for the attempt any more, or returns nil: its
// context has ended, its deadline has passed, or Request.Cancel is closed.
func (a *Attempt) Err() error {
	if a.scope != nil {
		a.call.watch() // the caller may be polling
	}
	return a.errNow()
}

// errNow is Err for a check that is made once, and so need not set the alarm.
func (a *Attempt) errNow() error { return cancel.RequestErr(a.ctx, a.req) }

// HasDeadline reports whether a deadline or a limit is sure to end the attempt.
func (a *Attempt) HasDeadline() bool {
	if _, has := a.ctx.Deadline(); has {
		return true
	}
	return a.scope.due() != mono.Never && (a.scope.call == a.call || !a.call.has(mayOutliveLimits))
}

// Ended reports whether the attempt's context has ended. It is cheaper than Err,
// but do not poll it: a backstop does not expire for that.
func (a *Attempt) Ended() bool { return a.ctx.Err() != nil }

// WithRequest returns the same attempt with another request, whose context must
// derive from Context. If the body is another too, it cannot be replayed.
func (a *Attempt) WithRequest(req *http.Request) *Attempt {
	b := a.derive(req.Context(), req)
	if b.carried().series != nil {
		b.repack(new(baggage)).series = nil
	}
	return b
}

// WithContext returns the same attempt with ctx, which must derive from Context.
// Unlike a, the result may be kept after the policy has returned, to send Again from a body's Read.
func (a *Attempt) WithContext(ctx context.Context) *Attempt { return a.derive(ctx, a.req) }

// WithHeader returns the same attempt with one header set.
func (a *Attempt) WithHeader(name, value string) *Attempt {
	req := *a.req
	req.Header = make(http.Header, len(a.req.Header)+1)
	maps.Copy(req.Header, a.req.Header)
	req.Header.Set(name, value)
	return a.derive(a.ctx, &req)
}

// Fork returns the same attempt for a goroutine that may outlive the call, and
// a function that cancels it. Call that when the response's body has ended.
func (a *Attempt) Fork() (*Attempt, context.CancelCauseFunc) {
	ctx, stop := context.WithCancelCause(a.ctx)
	return a.derive(ctx, a.clone()), stop
}

// clone copies the request in depth, because the caller may reuse its own as soon as the call returns.
func (a *Attempt) clone() *http.Request {
	own := a.req.Clone(a.ctx)
	own.Trailer = a.req.Trailer // filled in as the body is read
	return own
}

func (a *Attempt) derive(ctx context.Context, req *http.Request) *Attempt {
	b := new(Attempt)
	b.inherit(ctx, a, req)
	return b
}

func (a *Attempt) inherit(ctx context.Context, from *Attempt, req *http.Request) {
	a.ctx, a.req = ctx, req
	a.call, a.scope, a.number = from.call, from.scope, from.number
	if b := from.baggage.Load(); b != nil {
		a.baggage.Store(b)
	}
}

// An attemptContext is an Attempt as a context. Under callctx.Key it gives itself.
type attemptContext Attempt

func attemptIn(ctx context.Context) *Attempt {
	a, _ := ctx.Value(callctx.Key{}).(*attemptContext)
	return (*Attempt)(a)
}

func (a *attemptContext) Deadline() (time.Time, bool) { return a.ctx.Deadline() }
func (a *attemptContext) Done() <-chan struct{}       { return (*Attempt)(a).watchedContext().Done() }
func (a *attemptContext) Err() error                  { return (*Attempt)(a).watchedContext().Err() }

func (a *attemptContext) Value(key any) any {
	if _, ours := key.(callctx.Key); ours {
		return a
	}
	return a.ctx.Value(key)
}

// limitsOver returns the innermost of a's limits, for a new call whose context derives
// from a. It returns nil if they cannot end that, as after context.WithoutCancel.
func (a *attemptContext) limitsOver(ctx context.Context) *scope {
	if _, direct := ctx.(*attemptContext); a.scope == nil || (!direct && ctx.Done() == nil) {
		return nil
	}
	return a.scope
}

// These implement callctx.View.

func (a *attemptContext) Attempt() int   { return int(a.number) }
func (a *attemptContext) Attempts() int  { return a.call.Attempts() }
func (a *attemptContext) Client() string { return a.call.Client() }
func (a *attemptContext) Route() string  { return a.call.Route() }
func (a *attemptContext) Due() mono.Time { return a.scope.due() }

func (a *attemptContext) carried() *baggage { return (*Attempt)(a).carried() }
