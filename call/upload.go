package call

import (
	"io"
	"net/http"
	"sync/atomic"

	"github.com/seawall/seawall/internal/async"
	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/replay"
)

// An upload is an attempt, on its way to the transport, whose request body may
// take long or stall. It tells the limits around it of each step forward.
type upload struct {
	Attempt
	body     *replay.Metered
	stream   bool // no GetBody can reopen the body
	link     cancel.Link
	response atomic.Pointer[io.ReadCloser] // the transport's own response body, which may come before the upload's end
}

// isUpload reports whether req's body may take long to send. A short one with
// GetBody is in memory, and net/http sends that faster unwrapped.
func isUpload(req *http.Request) bool {
	return replay.HasBody(req) && (req.GetBody == nil || req.ContentLength <= 0 || req.ContentLength > replay.Stride)
}

// watchUpload returns a as an upload, for the limits around it.
// untraced is the same attempt without the transport's trace in its context.
func (a *Attempt) watchUpload(untraced *Attempt) *upload {
	req := *replay.MeterStream(a.req)
	u := &upload{stream: req.GetBody == nil}
	u.inherit(a.ctx, a, &req)
	u.body = u.meter(&req)
	for s := u.scope; s != nil; s = s.outer {
		s.call.writeExtras().upload.Store(u)
	}
	u.link.Listen(untraced.watchedContext(), u)
	return u
}

// meter changes req, a copy, so that every reader of its body reports to moved. It returns the first.
func (a *Attempt) meter(req *http.Request) *replay.Metered {
	body := replay.Meter(req.Body, a.moved)
	if req.Body = body; req.GetBody != nil {
		req.GetBody = replay.MeterGetBody(req.GetBody, a.moved)
	}
	return body
}

// moved tells the limits around a that its body has gone a step forward.
func (a *Attempt) moved() {
	now := mono.Now()
	for s := a.scope; s != nil && s.call == a.call; s = s.outer {
		s.uploadMoved(now)
	}
}

// lend is reopen for a body that leaves by some means other than Send, as to
// another provider. The limits around a still learn of its progress.
func (a *Attempt) lend(open opener) (*http.Request, error) {
	req, err := a.reopen(open)
	if err == nil && a.scope != nil && isUpload(req) {
		a.meter(req)
	}
	return req, err
}

// Cancelled closes the request's body, because the HTTP/1 transport does not
// return, whatever its context says, while it is blocked reading one. Nor does
// a Read of an HTTP/2 response, so that is closed too.
func (u *upload) Cancelled() {
	if stuck, response := u.stuck(), u.response.Load(); stuck && response != nil {
		_ = (*response).Close()
	}
}

// stuck closes the body, and reports whether a Read of it is still under way.
// Closing does not end that of a handler's r.Body.
func (u *upload) stuck() bool {
	_ = u.body.Close()
	return u.body.Blocked()
}

func (u *upload) send(next http.RoundTripper) (resp *http.Response, err error) {
	if u.stream {
		resp, err = u.sendStream(next)
	} else {
		resp, err = next.RoundTrip(u.Request())
	}
	if err != nil && u.ctx.Err() != nil && !fault.IsLocal(err) && !cancel.IsContextError(u.ctx, err) {
		err = cancel.Join(cancel.Err(u.ctx), err) // err may only say that Cancelled closed the body
	}
	return resp, err
}

// sendStream stops waiting for next if the context ends while the caller's own stream holds it up.
func (u *upload) sendStream(next http.RoundTripper) (*http.Response, error) {
	own, results := u.clone().WithContext(u.Context()), make(chan async.Result, 1)
	async.Go(0, func() (*http.Response, error) { return next.RoundTrip(own) }, results)
	var r async.Result
	select {
	case r = <-results:
	case <-u.ctx.Done():
		if u.stuck() {
			async.CloseLateResults(results, 1)
			u.call.MarkMaybeSent()
			return nil, cancel.Err(u.ctx)
		}
		r = <-results
	}
	if r.Raise(); r.Resp != nil && r.Resp.Request == own {
		r.Resp.Request = u.Request()
	}
	return r.Resp, r.Err
}

// finish watches u until resp's body ends. The upload may go on for that long.
func (u *upload) finish(resp *http.Response) {
	if resp != nil && resp.Body != nil {
		u.response.Store(new(unwrapped(resp.Body)))
	}
	u.OnEnd(resp, u)
}

// BodyEnded implements EndHook.
func (u *upload) BodyEnded(error) {
	u.link.Stop()
	if u.ctx.Err() != nil { // the link may not have been told yet
		_ = u.body.Close()
	}
}
