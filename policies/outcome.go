package policies

import (
	"context"
	"errors"
	"net/http"

	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/hints"
	"github.com/seawall/seawall/internal/replay"
)

// A Predicate judges how an attempt at req ended: with resp or with err. It
// must not read or close either body, but may Peek at the response's.
type Predicate func(req *http.Request, resp *http.Response, err error) bool

// Always is the Predicate that is true of every outcome.
func Always(*http.Request, *http.Response, error) bool { return true }

// Failed reports whether the dependency failed: the outcome is Transient, or a
// permanent error such as a bad certificate. The caller's cancellation and a
// local rejection are not failures.
func Failed(req *http.Request, resp *http.Response, err error) bool {
	return OutcomeOf(req, resp, err) == Failure
}

// Transient reports whether another attempt might fare better: the outcome is a
// network error, a timeout, 408, a throttle, or a 5xx other than 501 and 505. A
// throttle is a 429, or a 403 that names a wait or a spent quota. The headers
// X-Should-Retry and Stripe-Should-Retry outrank a status of 400 or more.
func Transient(req *http.Request, resp *http.Response, err error) bool {
	if retry, said := hints.ShouldRetry(resp); said && err == nil {
		return retry
	}
	return Failed(req, resp, err) && (err == nil || !permanent(req, err))
}

// An Outcome says what an attempt or a call showed about the dependency.
type Outcome string

// The outcomes. Cancellation and Rejection are no verdict on the dependency.
const (
	Success      Outcome = "success"
	Failure      Outcome = "failure"
	Cancellation Outcome = "cancelled" // the caller or a hedge withdrew it, or its request body broke
	Rejection    Outcome = "rejected"  // a policy refused to send it
)

// OutcomeOf classifies how an attempt at req ended.
func OutcomeOf(req *http.Request, resp *http.Response, err error) Outcome {
	switch {
	case err == nil:
		if resp == nil || (resp.StatusCode >= http.StatusBadRequest && (failedStatus(resp.StatusCode) || hints.IsThrottle(resp))) {
			return Failure
		}
		return Success
	case errors.Is(err, ErrRejected) && (req == nil || !cancel.IsContextError(req.Context(), err)):
		return Rejection
	case req != nil && req.Context().Err() != nil:
		// HTTP/2 returns ctx.Err whatever the cause, so the error cannot be trusted.
		if !ranOut(req.Context()) {
			return Cancellation
		}
	case req != nil && cancel.Withdrawn(req):
		// http.Client.Timeout closes Request.Cancel too, at times just before the context ends.
		if !cancel.Overdue(req.Context()) {
			return Cancellation
		}
	case errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded), is[*replay.BrokenError](err):
		return Cancellation
	}
	return Failure
}

// ranOut reports whether ctx, which has ended, ran out of time, as opposed to
// being cancelled by someone who no longer wants the answer.
func ranOut(ctx context.Context) bool {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) || cancel.Overdue(ctx) {
		return true
	}
	// errgroup cancels with the error of another call, and its timeout is not this one's.
	cause := context.Cause(ctx)
	return errors.Is(cause, context.DeadlineExceeded) && !fault.IsFromAnotherCall(cause) && !is[*Error](cause)
}

func failedStatus(status int) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	}
	return status >= 500 && status <= 599
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}
