package call

import (
	"cmp"
	"net/http"
	"time"

	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/layer"
	"github.com/seawall/seawall/policies"
)

// Wait blocks until it can receive from ready, and then reports true. It reports
// false once d has passed, unless d is negative, and returns Err if the attempt
// ends first. ready may be nil. If the client's factory shuts down first, the
// error matches policies.ErrRejected.
func (a *Attempt) Wait(ready <-chan struct{}, d time.Duration) (bool, error) {
	var passed <-chan time.Time
	if d >= 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		passed = timer.C
	}
	isReady := false
	select {
	case <-ready:
		isReady = true
	case <-passed:
	case <-a.call.tracked().WakesOnDrain():
		return false, cmp.Or(a.Err(), fault.ErrClosed)
	case <-a.watchedContext().Done():
	case <-cancel.Channel(a.req):
	}
	return isReady, a.Err()
}

// Sleep waits for d, and returns an error as Wait does.
func (a *Attempt) Sleep(d time.Duration) error {
	if d <= 0 {
		return a.Err()
	}
	_, err := a.Wait(nil, d)
	return err
}

// Reject ends an attempt that the policy refuses to send, and returns the error
// for it to return. It closes the request's body, completes e and emits
// policies.Rejected. e.Err must match policies.ErrRejected.
func (a *Attempt) Reject(e *policies.Error) error {
	layer.CloseBody(a.req)
	event := e.Rejection()
	a.complete(e)
	a.Emit(event)
	return e
}

// LeaveQueue is Reject for an attempt that ended while it waited for its turn:
// e.Err is the error of Wait. That is no verdict on the server.
func (a *Attempt) LeaveQueue(e *policies.Error) error {
	if e.Err == fault.ErrClosed { //nolint:errorlint // as Wait returns it, and not as a context's cause
		e.Detail += " when the client factory shut down"
		return a.Reject(e)
	}
	layer.CloseBody(a.req)
	e.Err = fault.Queued(e.Err)
	a.complete(e)
	return e
}

// Reject serves policies.Reject, for foreign middleware.
func (a *attemptContext) Reject(req *http.Request, e *policies.Error) error {
	_, err := (*Attempt)(a).continueWith(req, func(inner *Attempt) (*http.Response, error) { return nil, inner.Reject(e) })
	return err
}
