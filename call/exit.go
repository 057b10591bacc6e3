package call

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"weak"

	"github.com/seawall/seawall/internal/callctx"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/httpquirk"
	"github.com/seawall/seawall/internal/idempotent"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/replay"
	"github.com/seawall/seawall/policies"
)

// exit turns a call's outcome into what its caller gets. asked is the caller's
// request, and around is what that request's context says of another call.
func (c *Call) exit(asked *http.Request, around callctx.View, resp *http.Response, err error) (*http.Response, error) {
	c.tellWatchers(asked, resp)
	if err != nil {
		if broken, ok := err.(*replay.BrokenError); ok && !c.forwardsBody() { //nolint:errorlint // net/http would return the body's own
			err = broken.Err
		}
		return nil, c.first.Explain(err)
	}
	resp.Request = c.requestFor(asked, around, resp)
	return resp, nil
}

// forwardsBody reports whether the call's client is the base of another, whose
// policies have yet to learn that their body, and not the server, has failed.
func (c *Call) forwardsBody() bool {
	outer := c.readExtras().within
	return outer != nil && replay.HasBody(outer.req)
}

// Explain returns err with what the call knows: a *policies.Error gets the
// client, the attempts and the last status, and any error is wrapped if
// policies.NotSent would otherwise be wrong. Every call's error passes through
// it, so a policy needs it only for an error that it shows to a user's function.
func (a *Attempt) Explain(err error) error {
	e, ours := err.(*policies.Error) //nolint:errorlint // a wrapper's text could not be changed
	if ours && !errors.Is(context.Cause(a.ctx), err) {
		completed := *e // observers may hold e
		if a.complete(&completed); completed.Unsent == e.Unsent && completed.Attempts == e.Attempts &&
			completed.LastStatus == e.LastStatus && completed.Client == e.Client && completed.RetryAfter == e.RetryAfter {
			return e
		}
		return new(completed)
	}
	// A dial error lacks the proof; and the rejection of some other call, which
	// a context's cause can bring here, has a proof that is false.
	notSent := a.neverSent()
	if err == nil || notSent == policies.NotSent(err) {
		return err
	}
	e = &policies.Error{Policy: "transport", Detail: "may have sent the request", Err: err}
	if notSent {
		e.Detail = "sent nothing"
	}
	a.complete(e)
	return e
}

// neverSent is what policies.NotSent reports. Unlike Call.NotSent, it speaks for earlier calls too.
func (a *Attempt) neverSent() bool { return a.call.NotSent() && !idempotent.MayBeRepeat(a.req) }

func (a *Attempt) complete(e *policies.Error) {
	c := a.call
	attempts := c.Attempts()
	if fault.IsLocal(e.Err) {
		attempts--
	}
	e.Err = httpquirk.AsClientReports(e.Err)
	e.Attempts, e.Unsent = max(e.Attempts, attempts), a.neverSent()
	e.LastStatus = cmp.Or(e.LastStatus, int(c.lastStatus.Load()))
	if inner, ok := errors.AsType[*policies.Error](e.Err); ok { // it may be that of a client which is our base
		e.Attempts, e.LastStatus = max(e.Attempts, inner.Attempts), cmp.Or(e.LastStatus, inner.LastStatus)
		e.RetryAfter = cmp.Or(e.RetryAfter, inner.RetryAfter)
	}
	if e.Client == "" {
		e.Client = c.Client()
		e.Name = cmp.Or(e.Name, e.Client)
	}
}

// requestFor returns the Request that resp gets. Callers send it again, to
// fetch the next page for instance, so it holds nothing of the call: neither its
// contexts, which have ended, nor its readers of the body.
func (c *Call) requestFor(asked *http.Request, around callctx.View, resp *http.Response) *http.Request {
	sent := resp.Request
	if sent == nil {
		sent = asked
	}
	sentCtx, attempt, attempts := sent.Context(), 1, c.Attempts()
	if nested, ok := sentCtx.(*result); ok { // that of a client which is our base
		if attempt, attempts = nested.attempt, max(attempts, nested.attempts); nested.values == nil {
			sentCtx = nested.Context
		}
	}
	if t, ok := sentCtx.(*tether); ok {
		sentCtx = t.context()
	}
	inner, ours := sentCtx.(*attemptContext)
	fromFallback := c.isSubstitute(resp)

	ctx := asked.Context()
	if attempts > 1 || fromFallback || !isPlain(around) || (!ours && sent != asked) {
		r := &result{Context: ctx, attempt: attempt, attempts: attempts, client: c.Client()}
		if a := attemptIn(sentCtx); a != nil && a.call == c {
			r.attempt = max(attempt, a.Number())
		}
		if fromFallback {
			r.fallback = weak.Make(resp)
		} else if !ours && sent != asked {
			r.values = sentCtx
			c.untetherAfter(resp, r)
		}
		ctx = r
	} else if asked.Response == nil && (sent == asked || (inner.call == c && sameHead(sent, asked))) {
		return asked
	}

	shown := sent.WithContext(ctx)
	if !fromFallback || (ours && inner.call == c && sent.URL == asked.URL) { // not the other provider's
		shown.Body, shown.GetBody = asked.Body, asked.GetBody
	}
	if shown.Response != nil {
		redirect := *shown.Response
		redirect.Body, shown.Response = followed{redirect.Body}, &redirect
	}
	return shown
}

// isPlain reports whether a context that says this of another call can stand
// for a call that made one attempt.
func isPlain(around callctx.View) bool {
	r, finished := around.(*result)
	return around == nil || (finished && r.attempts == 1)
}

// sameHead reports whether no policy has changed what the caller can see of its request.
func sameHead(sent, asked *http.Request) bool {
	return sent.Method == asked.Method && sent.Host == asked.Host && (sent.URL == asked.URL || *sent.URL == *asked.URL) &&
		httpquirk.SameHeader(sent.Header, asked.Header)
}

// A result is the context of a response's Request, if there is something to tell of its call.
type result struct {
	context.Context                 // the caller's
	values          context.Context // where middleware or the base put values of its own, or nil

	attempt, attempts int
	client            string
	fallback          weak.Pointer[http.Response] // the context may be passed on to later requests
}

func (r *result) Value(key any) any {
	if _, ours := key.(callctx.Key); ours {
		return r
	}
	if r.values == nil || key == causeKey || key == traceKey {
		return r.Context.Value(key)
	}
	return r.values.Value(key)
}

// These implement callctx.View.

func (r *result) Attempt() int   { return r.attempt }
func (r *result) Attempts() int  { return r.attempts }
func (r *result) Client() string { return r.client }
func (*result) Route() string    { return "" }
func (*result) Due() mono.Time   { return mono.Never }

// Callers implements callctx.Leftover.
func (r *result) Callers(callctx.Key) context.Context { return r.Context }

// The private keys of what must not outlast a call: what ended its context, and
// its trace, which would run again for each later call under a derived context.
var (
	causeKey = keyAskedBy(func(ctx context.Context) { _ = context.Cause(ctx) })
	traceKey = keyAskedBy(func(ctx context.Context) { httptrace.ContextClientTrace(ctx) })
)

func keyAskedBy(ask func(context.Context)) any {
	spy := new(keySpy)
	ask(spy)
	return spy.key
}

// A keySpy is a context that has ended, and notes which key it is asked for.
type keySpy struct {
	context.Context
	key any
}

func (*keySpy) Err() error { return context.Canceled }

func (s *keySpy) Value(key any) any {
	s.key = key
	return nil
}

// followed is the body of a redirect that has been followed.
type followed struct{ io.ReadCloser }

// Fresh returns req without what a finished call left in it, if it is a copy of
// a response's Request: that call's context, and the redirect that led to it,
// which would pass it off as a redirect hop. Run and Wrap do this themselves.
func Fresh(req *http.Request) *http.Request {
	for {
		l, ok := req.Context().(callctx.Leftover)
		if !ok {
			break
		}
		req = req.WithContext(l.Callers(callctx.Key{}))
	}
	if req.Response != nil {
		if _, stale := req.Response.Body.(followed); stale {
			fresh := *req
			fresh.Response = nil
			return &fresh
		}
	}
	return req
}
