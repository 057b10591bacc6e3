// Package breaker stops calling a dependency that is failing.
//
// Calls to a sick server tie up their callers and keep the server from
// recovering. A breaker with no settings opens only when nothing succeeds, and
// holds calls while trials find out whether the server is back, so that a
// restart loses none. One with a threshold opens there, and rejects every call
// for the length of a break.
package breaker

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/holding"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/internal/show"
	"github.com/seawall/seawall/internal/valid"
	"github.com/seawall/seawall/internal/window"
	"github.com/seawall/seawall/policies"
)

const kind = "breaker"

// ErrOpen is matched by the error of a call that a breaker rejected. It matches policies.ErrRejected.
var ErrOpen = fault.ErrOpen

// Breaker is a circuit breaker.
type Breaker struct {
	gate *outage.Gate // nil with a threshold, and while there is no sign of trouble

	// In this order, all that a success writes to is in one cache line.
	times outage.Times
	mu    sync.Mutex
	circuit

	pacing atomic.Bool // the gate has a say in calls, although it is closed

	orderSerial atomic.Uint64 // of the last order that it carried out
	announcing  bool
	audience    policies.Audience
}

// New returns a closed breaker. It panics if c is invalid.
func New(c Config) *Breaker {
	valid.Must(c.Validate())
	b := new(Breaker)
	b.config.Store(c.withDefaults())
	b.window = window.New[tally](b.config.Load().Window, windowSteps)
	if c.Store != nil {
		b.mu.Lock()
		b.join()
		b.unlockAndAnnounceLater()
	}
	return b
}

// Wrap implements policies.Policy.
func (b *Breaker) Wrap(next http.RoundTripper) http.RoundTripper {
	return call.WrapServer(next, (*server)(b))
}

// Do runs fn unless the breaker rejects it, and takes its error as the outcome.
// It guards work that is not HTTP, such as a SQL query. Config.If gets a request
// that has only the context.
func (b *Breaker) Do(ctx context.Context, fn func(context.Context) error) error {
	return call.Do(ctx, (*server)(b).Serve, fn)
}

// A server is a Breaker as package call sees it.
type server Breaker

func (s *server) Serve(a *call.Attempt, next http.RoundTripper) (resp *http.Response, err error) {
	b, v := (*Breaker)(s), visit{attempt: a, began: a.Arrived()}
	if order := a.Order(); order.Serial != 0 {
		b.ApplyOrder(order)
	}
	v.phase = b.current()
	if state := v.phase.state(); (state != Closed && state != ForcedClosed) || b.pacing.Load() {
		if v.ticket, err = b.admitInTrouble(a); err != nil {
			return nil, err
		}
		v.began = mono.Now()
	}
	isFailure := b.config.Load().If
	a.Call().Notes().SetTimes(&b.times)
	b.times.Begin(v.began)
	defer b.finish(&v) // after a panic too

	ended := a.Ended() // it cannot go out, so it can show nothing
	if v.resp, err = a.Send(next); !ended {
		v.outcome = holding.OutcomeOf(a, isFailure, v.resp, err)
	}
	if v.outcome.Failure() && a.Call().EndpointsFault() {
		v.outcome = outage.NoVerdict
	}
	return v.resp, err
}

// A visit is an attempt that the breaker has admitted.
type visit struct {
	ticket
	attempt *call.Attempt
	began   mono.Time
	resp    *http.Response
	outcome outage.Outcome
}

// admitInTrouble returns the admission of a call that cannot simply pass, or the error to return.
func (b *Breaker) admitInTrouble(a *call.Attempt) (ticket, error) {
	var c *outage.Call
	b.mu.Lock()
	if b.gated() {
		b.mu.Unlock() // the caller's context is asked for values, and may do anything
		c = new(holding.CallOf(a))
		b.mu.Lock()
	}
	if c != nil && b.gated() {
		return b.passGate(a, c)
	}
	now := mono.Now()
	t, admitted := b.admit(now)
	if !admitted {
		e := b.rejection(now)
		b.unlock(a)
		return t, a.Reject(e)
	}
	b.unlock(a)
	return t, nil
}

// finish takes the outcome of an attempt that was admitted.
func (b *Breaker) finish(v *visit) {
	a, c, now := v.attempt, b.config.Load(), mono.Now()
	b.times.End(v.began, now, v.outcome)
	r := result{failed: v.outcome != outage.Succeeded, slow: c.SlowCall > 0 && now.Sub(v.began) > c.SlowCall, status: body.Status(v.resp)}
	if r.streaming = !r.failed && a.HasBody(v.resp) && !body.Upgraded(v.resp); r.streaming {
		a.OnEnd(v.resp, &watch{breaker: b, attempt: a, phase: v.phase, at: now})
	}
	b.mu.Lock()
	if v.outcome == outage.NoVerdict || (v.outcome == outage.Throttled && c.byEvidence) {
		b.withdraw(&v.ticket)
	} else {
		b.record(now, &v.ticket, r)
	}
	b.weigh(v, now)
	b.unlock(a)
}

// A watch follows the body of a call that was a success at its headers.
type watch struct {
	breaker *Breaker
	attempt *call.Attempt
	phase   phase
	at      mono.Time
}

func (w *watch) BodyEnded(err error) {
	b := w.breaker
	if err == nil {
		b.confirm()
	} else if holding.OutcomeOf(w.attempt, b.config.Load().If, nil, err).Failure() && !w.attempt.Call().EndpointsFault() {
		b.mu.Lock()
		b.overturn(mono.Now(), w.at, w.phase)
		b.unlock(w.attempt)
	}
}

func (b *Breaker) rejection(now mono.Time) *policies.Error {
	e := &policies.Error{Policy: kind, Name: b.config.Load().Name, LastStatus: b.lastStatus, Err: ErrOpen}
	switch state, left := b.state(now); state {
	case Open:
		e.Detail, e.RetryAfter = b.openDetail(left), cmp.Or(left, outage.TrialEvery)
	case HalfOpen:
		e.Detail = fmt.Sprintf("half-open, and waiting for its trial calls (Trials %d)", b.config.Load().Trials)
		if b.fleet != nil && len(b.trials) == 0 {
			e.Detail = "half-open, and waiting for the fleet's trial call (" + b.reason + ")"
		}
	default:
		e.Detail = "forced open until it is reset"
	}
	return e
}

// openDetail words a rejection with left of the break to go, which is 0 if the
// break has no set end. Rejections come in floods, so the words are kept.
func (b *Breaker) openDetail(left time.Duration) string {
	shown := show.Round(left)
	if d := &b.detail; d.text == "" || d.left != shown {
		if d.left, d.text = shown, "open until a call succeeds ("+b.reason+")"; left > 0 {
			d.text = "open for another " + shown.String() + " (" + b.reason + ")"
		}
	}
	return b.detail.text
}
