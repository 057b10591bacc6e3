package call

import (
	"context"
	"net/http"
	"net/url"

	"github.com/seawall/seawall/internal/clientstate"
)

// Do runs fn under a policy, as if it were an attempt, so that work which is not
// HTTP meets the same state, errors and events. It returns fn's error or the policy's.
//
// The policy sees a request with no method, URL or headers, and a 200 with no
// body if fn returns nil. fn does not run if ctx has ended.
func Do(ctx context.Context, serve Serve, fn func(context.Context) error) error {
	w := &work{fn: fn}
	c := &w.call
	c.client = &w.client
	c.beginFirst(ctx, noRequest)
	if outer := attemptIn(ctx); outer != nil {
		c.first.scope = (*attemptContext)(outer).limitsOver(ctx)
	}
	w.next.server = w
	_, err := serve(&c.first, &w.next)
	return err
}

var noRequest = &http.Request{URL: new(url.URL), Header: http.Header{}, Body: http.NoBody}

var succeeded = &http.Response{StatusCode: http.StatusOK, Header: noRequest.Header, Body: http.NoBody, Request: noRequest}

// work is all that one Do needs, in one allocation.
type work struct {
	call   Call
	client clientstate.State
	next   policyLayer
	fn     func(context.Context) error
}

func (w *work) Serve(a *Attempt, _ http.RoundTripper) (*http.Response, error) {
	if err := a.Err(); err != nil { // this also sets the alarm, in case fn waits
		return nil, err
	}
	if err := w.fn(a.ctx); err != nil {
		return nil, err
	}
	return succeeded, nil
}
