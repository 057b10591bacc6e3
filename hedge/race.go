package hedge

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/async"
	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/hints"
	"github.com/seawall/seawall/policies"
)

// A race is the attempts of one call.
type race struct {
	*Config
	policy *Policy
	first  *call.Attempt // what the others come from
	next   http.RoundTripper
	began  time.Time

	launched time.Time // when the latest attempt began
	timed    bool      // the first attempt has been entered among the latencies, or left out
	starved  bool      // the budget has refused this call once

	limit    int // the most attempts; lowered to end the hedging
	cancels  []context.CancelCauseFunc
	running  int
	results  chan async.Result
	best     *async.Result // the outcome to return if nothing better comes
	bestRank int
	answered bool // best has gone to the caller
}

func (r *race) launch(a *call.Attempt) {
	a, stop := a.Fork()
	async.Go(len(r.cancels), func() (*http.Response, error) { return a.Send(r.next) }, r.results)
	r.cancels = append(r.cancels, stop)
	r.running++
	r.launched = time.Now()
}

// run waits for a success, adding an attempt each time that the delay passes or the last one fails.
func (r *race) run() (*http.Response, error) {
	timer := time.NewTimer(r.untilDue())
	defer timer.Stop()
	for r.running > 0 {
		select {
		case <-timer.C:
			if wait := r.untilDue(); wait > 0 {
				timer.Reset(wait)
				continue
			}
		case result := <-r.results:
			r.running--
			result.Raise()
			success := r.judge(result)
			if result.ID == 0 {
				r.timeFirst(success)
			}
			if success {
				r.timeFirst(false)
				return r.answer()
			}
			if r.running > 0 {
				continue
			}
		}
		hedged := r.hedge()
		switch {
		case len(r.cancels) >= r.limit:
			timer.Stop()
		case hedged:
			timer.Reset(r.untilDue())
		default:
			timer.Reset(r.patience())
		}
	}
	return r.answer()
}

// untilDue returns the wait until the next hedge or, while the delay is unknown, the next look at it.
func (r *race) untilDue() time.Duration {
	delay, known := r.policy.delay(r.Config)
	if !known {
		return r.patience()
	}
	return delay - time.Since(r.launched)
}

// patience is how long to give other calls to bring the samples or the budget that this one lacks.
func (r *race) patience() time.Duration { return max(5*time.Millisecond, time.Since(r.began)/2) }

// timeFirst enters the first attempt among the latencies, once.
//
// Leaving out the attempts that lose to a hedge would leave out the slow ones,
// and each delay would give a shorter one. So an attempt with no answer counts
// as long as it ran, provided that is past the delay, where the exact figure
// does not move the percentile. A quick failure says nothing about latency.
func (r *race) timeFirst(answered bool) {
	if r.timed || r.Delay != 0 {
		return
	}
	r.timed = true
	took := time.Since(r.began)
	if !answered {
		if delay, known := r.policy.delay(r.Config); !known || took < delay {
			return
		}
	}
	r.policy.latencies.add(took)
}

// judge keeps the better of result and the best so far, and reports whether it has won.
func (r *race) judge(result async.Result) bool {
	rank := r.rank(&result)
	if !policies.Transient(r.first.Request(), result.Resp, result.Err) || hints.Wait(result.Resp) > 0 {
		r.limit = 0 // another attempt now would fare no better, or would be unwelcome
	}
	worse := &result
	if r.best == nil || rank > r.bestRank {
		r.best, worse, r.bestRank = &result, r.best, rank
		if more := r.running > 0 || len(r.cancels) < r.limit; more && (rank == failed || rank == substituted) {
			result.Resp = r.first.ReadAhead(result.Resp) // or it might hold the very slot that the next attempt waits for
		}
	}
	if worse != nil {
		if r.bestRank < interrupted {
			r.first.Discard(worse.Resp)
		} else {
			body.Close(worse.Resp) // a winner is not kept waiting for a drain
		}
	}
	return r.bestRank == won
}

// The ranks of outcomes, by how much they tell the caller.
const (
	rejected = iota
	errored
	failed
	substituted // a fallback's answer to a hedge, while a real one may yet come
	interrupted
	won
)

func (r *race) rank(result *async.Result) int {
	switch {
	case cancel.IsContextError(r.first.Context(), result.Err):
		return interrupted
	case fault.IsLocal(result.Err):
		return rejected
	case result.Err != nil:
		return errored
	case r.first.Outcome(result.Resp, nil) == policies.Failure,
		r.running > 0 && r.first.IsConflict(result.Resp): // perhaps with its own twin
		return failed
	case result.ID > 0 && r.running > 0 && call.FromFallback(result.Resp):
		return substituted
	}
	return won
}

// hedge launches a further attempt if it may, and reports whether it did.
func (r *race) hedge() bool {
	if len(r.cancels) >= r.limit || r.first.Err() != nil {
		r.limit = 0
		return false
	}
	if r.Budget > 0 {
		if declined := r.policy.budget.Spend(r.Budget, 0, policies.PriorityOf(r.first.Context())); declined != "" {
			if !r.starved {
				r.starved = true
				r.emit(policies.Event{Kind: policies.RetryDeclined, Reason: declined})
			}
			return false
		}
	}
	another, err := r.first.Beside()
	switch {
	case errors.Is(err, call.ErrUnsafe): // a failover has taken it to another provider
		return r.decline(policies.DeclinedUnsafe)
	case errors.Is(err, policies.ErrRejected):
		return r.decline(policies.DeclinedShutdown)
	case err != nil:
		return r.decline(policies.DeclinedBody)
	}
	r.emit(policies.Event{Kind: policies.Hedged, Attempt: another.Number(), Wait: time.Since(r.began)})
	r.launch(another)
	return true
}

// decline ends the hedging, and returns what the budget had paid.
func (r *race) decline(reason string) (hedged bool) {
	r.limit = 0
	r.policy.budget.Earn(1)
	r.emit(policies.Event{Kind: policies.RetryDeclined, Reason: reason})
	return false
}

func (r *race) emit(e policies.Event) {
	e.Policy, e.Name = kind, r.Name
	r.first.Emit(e)
}

func (r *race) answer() (*http.Response, error) {
	resp, err := r.best.Resp, r.best.Err
	if err != nil {
		if len(r.cancels) > 1 {
			err = r.first.Explain(&policies.Error{Policy: kind, Name: r.Name, Detail: "had no attempt succeed", Err: err})
		}
		return nil, err
	}
	r.answered = true
	stop := r.cancels[r.best.ID]
	r.first.OnEnd(resp, call.EndFunc(func(error) { stop(nil) }))
	return resp, nil
}

// cleanUp cancels and closes every attempt but the one returned, after a panic too.
func (r *race) cleanUp() {
	for id, stop := range r.cancels {
		if !r.answered || id != r.best.ID {
			stop(call.ErrLost)
		}
	}
	if !r.answered && r.best != nil {
		body.Close(r.best.Resp)
	}
	async.CloseLateResults(r.results, r.running)
}
