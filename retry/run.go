package retry

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v4"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/internal/show"
	"github.com/seawall/seawall/policies"
)

// A run is one call's way through a Policy.
type run struct {
	*settings
	policy *Policy
	next   http.RoundTripper
	first  *call.Attempt   // what later attempts come from
	waits  backoff.BackOff // nil until the first failure

	attempts int            // that count towards MaxAttempts
	attempt  *call.Attempt  // the latest, and how it ended
	resp     *http.Response // nil once it has been handed on
	err      error
	resuming bool // the attempts are for the rest of a download
	backedUp bool // it has had its one backup

	timesTold    int       // to wait, by the server
	throttledAt  time.Time // first
	progressMark uint64    // at the last throttle, or 0

	// The outcome before the latest, in case the attempt after it is rejected.
	earlierResp *http.Response // with its body in memory
	earlierErr  error
}

// until sends first, and more attempts until one needs no retry or can have none.
func (r *run) until(first *call.Attempt) (*http.Response, error) {
	r.first, r.attempt = first, first
	defer r.closeResponse() // after a panic in a callback
	for {
		r.send()
		if !r.wantsAnother() {
			return r.finish(r.settle())
		}
		again, wait, declined := r.plan()
		if declined != "" {
			r.policy.waste.record(r.attempts, false)
			return r.finish(declined)
		}
		if err := r.waitFor(again, wait); err != nil {
			return r.finishWait(err)
		}
	}
}

func (r *run) send() {
	if r.mayBackUp() {
		sent := r.attempt
		r.attempt, r.resp, r.err = sent.SendWithBackup(r.BackupAfter, (*backupPolicy)(r.policy), r.next)
		if sent == r.first {
			r.first = r.attempt
		}
		if r.backedUp = r.attempt != sent; r.backedUp {
			r.attempts++
		}
	} else {
		r.resp, r.err = r.attempt.Send(r.next)
	}
	r.attempts++
}

// settle deals with an outcome that needs no retry. If it is a rejection, the
// outcome before it says more and takes its place, and settle returns why.
func (r *run) settle() (declined string) {
	switch outcome := r.attempt.Outcome(r.resp, r.err); {
	case outcome == policies.Success:
		r.policy.progress.served()
		r.policy.budget.Earn(earnedPerSuccess)
		r.policy.streaks.succeeded(r.first.Head())
		r.policy.waste.record(r.attempts, true)
		if hasETag(r.resp) {
			r.makeResumable()
		}
	case r.forbidden():
		declined = policies.DeclinedServer
	case outcome == policies.Rejection && (r.earlierResp != nil || r.earlierErr != nil):
		if declined = rejected; errors.Is(r.err, fault.ErrOpen) {
			declined = policies.DeclinedOpen
		}
		r.resp, r.err = r.earlierResp, r.earlierErr
	}
	return declined
}

// wantsAnother reports whether the latest outcome deserves another attempt.
func (r *run) wantsAnother() bool {
	if r.attempt.StillRunning(r.resp) {
		return true
	}
	if r.If != nil {
		return r.If(r.attempt.Request(), r.resp, r.err)
	}
	if r.err == nil { // spares a healthy call the copy of its request
		return policies.Transient(r.attempt.Head(), r.resp, nil)
	}
	return r.attempt.Outcome(nil, r.err) == policies.Failure && policies.Transient(r.attempt.Request(), nil, r.err)
}

func (r *run) mayResend() bool {
	if r.Resend != nil {
		return r.Resend(r.attempt.Request(), r.resp, r.err)
	}
	return r.attempt.SafeToResend()
}

// Two reasons to stop that are no decision of ours, and so are not reported.
const (
	ended    = "ended"    // the call's context has ended
	rejected = "rejected" // a limit further in refused the next attempt
)

// plan returns the next attempt and the wait before it, or why there is none.
func (r *run) plan() (again *call.Attempt, wait time.Duration, declined string) {
	advice, futile := r.judge()
	// The breaker holds such an attempt until the host is back, so it is no load and needs no backoff.
	free := advice == outage.WaitForHost
	if r.awaitsTurn() && !free {
		r.attempts--
	}
	switch {
	case r.first.Err() != nil:
		declined = ended
	case r.leftToSDK():
		declined = policies.DeclinedSDK
	case !free && r.MaxAttempts > 0 && r.attempts >= r.MaxAttempts:
		declined = policies.DeclinedExhausted
	case !r.mayResend():
		declined = policies.DeclinedUnsafe
	case advice == outage.GiveUp:
		declined = policies.DeclinedOpen
	case advice == outage.Congested, futile && !free:
		declined = policies.DeclinedFailing
	default:
		wait, declined = r.nextWait(free)
	}
	if declined == "" && !free {
		declined = r.policy.spend(&r.Config, policies.PriorityOf(r.first.Context()))
	}
	if declined != "" {
		return nil, 0, declined
	}
	// Opening the next body cuts off the last upload, so it comes after every other check.
	again, err := r.first.AgainAnyway()
	if err != nil {
		if !free {
			r.policy.budget.Earn(1)
		}
		if errors.Is(err, fault.ErrClosed) {
			return nil, 0, policies.DeclinedShutdown
		}
		return nil, 0, policies.DeclinedBody
	}
	switch {
	case free:
		r.attempts--
	case r.automatic && errors.Is(r.err, syscall.ECONNREFUSED):
		r.policy.budget.Earn(refundPerRefusal)
	}
	return again, wait, ""
}

// judge returns what the breaker says of the latest failure, and whether calls
// like this one keep failing. A policy whose attempts are set heeds neither.
func (r *run) judge() (advice outage.Advice, futile bool) {
	if !r.automatic {
		return outage.NoAdvice, false
	}
	notes := r.first.Call().Notes()
	var slowest time.Duration
	if times := notes.Times(); times != nil {
		slowest = times.Slowest()
	}
	return notes.TakeAdvice(), r.policy.streaks.failed(r.first.Head()) || !r.policy.waste.allows(r.attempts, slowest)
}

// timeToAnswer returns how much of the deadline a retry needs after its wait.
func (r *run) timeToAnswer() time.Duration {
	if times := r.first.Call().Notes().Times(); r.automatic && times != nil {
		return times.Usual() * 3 / 2
	}
	return 0
}

// nextWait returns the wait before the next attempt, or why that is too long.
// If the breaker will hold the attempt, only a wait that the server asks for counts.
func (r *run) nextWait(held bool) (wait time.Duration, declined string) {
	if r.waits == nil {
		r.waits = r.schedule()
	}
	if !held {
		if wait = r.waits.NextBackOff(); wait < 0 {
			return 0, policies.DeclinedExhausted
		}
	}
	asked, tooLong := r.askedWait()
	if tooLong {
		return 0, policies.DeclinedRetryAfter
	}
	room := time.Duration(math.MaxInt64)
	if deadline, ok := policies.Deadline(r.first.Context()); ok {
		room = time.Until(deadline) - r.timeToAnswer()
	}
	if max(wait, asked) >= room {
		return 0, policies.DeclinedDeadline
	}
	// Waits, and a schedule with no wait, are exactly as told.
	if exact := len(r.Waits) > 0 || wait == 0 && !held; asked > 0 && !exact {
		asked = r.spread(asked, (room-asked)/2)
	}
	return max(wait, asked), ""
}

// waitFor lets go of the latest attempt, waits, and makes again the next to send.
func (r *run) waitFor(again *call.Attempt, wait time.Duration) error {
	began := time.Now()
	r.emit(policies.Event{Kind: policies.Retrying, Wait: wait, Reason: r.reason()})
	if r.OnRetry != nil {
		r.OnRetry(Retry{r.attempt.Request(), r.resp, r.err, r.attempt.Number(), wait})
	}
	r.setAside()
	if err := r.first.Sleep(wait - time.Since(began)); err != nil {
		return r.explain("stopped while waiting", err)
	}
	r.attempt = again
	return nil
}

// finishWait ends a call whose wait was cut short by err. A shutdown gives it its last outcome.
func (r *run) finishWait(err error) (*http.Response, error) {
	if r.first.Err() != nil || (r.earlierResp == nil && r.earlierErr == nil) {
		return nil, err
	}
	r.resp, r.err = r.earlierResp, r.earlierErr
	return r.finish(policies.DeclinedShutdown)
}

// setAside frees the latest response's connection, and keeps the outcome if it can.
func (r *run) setAside() {
	switch resp := r.takeResponse(); {
	case resp != nil:
		if r.earlierResp, r.earlierErr = nil, nil; r.first.SetAside(resp) {
			r.earlierResp = resp
		}
	case !errors.Is(r.err, policies.ErrRejected):
		r.earlierResp, r.earlierErr = nil, r.err
	}
}

// finish hands the latest outcome to the caller.
func (r *run) finish(declined string) (*http.Response, error) {
	r.decline(declined)
	if r.err == nil {
		return r.takeResponse(), nil
	}
	// A rejection explains itself, and a first error needs no words from us
	// unless it has to be wrapped anyway, to say that nothing was sent.
	_, explained := r.err.(*policies.Error) //nolint:errorlint // a wrapper may be hiding a later attempt
	if explained && (declined == "" || declined == ended) || r.attempt == r.first && (explained || !r.first.Call().NotSent()) {
		return nil, r.err
	}
	return nil, r.explain(r.detail(declined), r.err)
}

func (r *run) takeResponse() *http.Response {
	resp := r.resp
	r.resp = nil
	return resp
}

func (r *run) closeResponse() { body.Close(r.takeResponse()) }

func (r *run) decline(reason string) {
	if reason != "" && reason != ended && reason != rejected {
		r.emit(policies.Event{Kind: policies.RetryDeclined, Reason: reason})
	}
}

func (r *run) explain(detail string, cause error) error {
	return r.first.Explain(&policies.Error{Policy: kind, Name: r.Name, Detail: detail, Err: cause})
}

func (r *run) detail(declined string) string {
	switch declined {
	case policies.DeclinedExhausted:
		return fmt.Sprintf("gave up (MaxAttempts %s)", show.Limit(r.MaxAttempts))
	case policies.DeclinedUnsafe:
		return "stopped (sending again could repeat a side effect)"
	case policies.DeclinedBudget:
		return fmt.Sprintf("stopped (Budget %d is spent)", r.Budget)
	case policies.DeclinedPriority:
		return fmt.Sprintf("stopped (the rest of Budget %d is kept for higher priorities)", r.Budget)
	case policies.DeclinedSDK:
		return "stopped (the SDK retries by itself, and MaxAttempts is not set)"
	case policies.DeclinedOpen:
		return "stopped (the breaker is open)"
	case policies.DeclinedFailing:
		return "stopped (calls like this one keep failing)"
	case rejected:
		return "stopped (the next attempt was rejected)"
	case policies.DeclinedDeadline:
		return "stopped (the next wait would pass the deadline)"
	case policies.DeclinedRetryAfter:
		return fmt.Sprintf("stopped (the wait asked for is over MaxRetryAfter %s)", show.Limit(r.MaxRetryAfter))
	case policies.DeclinedShutdown:
		return "stopped (the client factory is shutting down)"
	case policies.DeclinedBody:
		return "stopped (the request body cannot be replayed)"
	}
	return "stopped"
}

func (r *run) emit(e policies.Event) {
	e.Policy, e.Name, e.Status, e.Err = kind, r.Name, body.Status(r.resp), r.err
	r.attempt.Emit(e)
}

// reason sorts the latest failure into one of a few words, fit for a metric's label.
func (r *run) reason() string {
	var t interface{ Timeout() bool }
	switch {
	case r.resuming:
		return "resume"
	case r.resp != nil:
		return "status"
	case errors.As(r.err, &t) && t.Timeout():
		return "timeout"
	}
	return "error"
}
