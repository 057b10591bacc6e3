package call

import (
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/redact"
	"github.com/seawall/seawall/policies"
)

// Emit sends e to the observers of the request and of its client, as policies.Emit does.
func (a *Attempt) Emit(e policies.Event) { policies.Emit(a.req.WithContext(a.Context()), e) }

// Observer serves package policies.
func (a *attemptContext) Observer() policies.Observer {
	if a.call.client.Observers() == nil {
		return nil
	}
	return a.call.client
}

// emitFinished tells observers how the call ended, and returns its error as they saw it.
func (c *Call) emitFinished(began mono.Time, resp *http.Response, err error) error {
	a := &c.first
	if a.HasBody(resp) && !body.Upgraded(resp) {
		c.status = uint16(resp.StatusCode)
		a.OnEnd(resp, (*breakReporter)(c))
	}
	a.emitEnd(policies.CallFinished, c.Attempts(), began, resp, a.Explain(err))
	return err
}

func (a *Attempt) emitEnd(kind policies.Kind, attempt int, began mono.Time, resp *http.Response, err error) {
	a.Emit(policies.Event{
		Kind: kind, Attempt: attempt, Duration: mono.Now().Sub(began), Endpoint: a.call.answeredBy(resp),
		Outcome: a.Outcome(resp, err), Status: body.Status(resp), Err: a.call.redacted(err),
	})
}

// redacted wraps a base's error once, for the events of both its attempt and its call.
func (c *Call) redacted(err error) error {
	if _, ours := err.(*policies.Error); err == nil || ours { //nolint:errorlint // a wrapper's text is not ours
		return err
	}
	last := c.readExtras().lastError.Load()
	if last == nil || !errors.Is(last.Err, err) || !errors.Is(err, last.Err) {
		last = &redact.Error{Err: err}
		c.writeExtras().lastError.Store(last)
	}
	return last
}

// A breakReporter is the EndHook of an observed call.
type breakReporter Call

func (c *breakReporter) BodyEnded(err error) {
	if a := &c.first; err != nil && a.Outcome(nil, err) == policies.Failure {
		a.Emit(policies.Event{Kind: policies.BodyBroke, Outcome: policies.Failure, Status: int(c.status), Err: err})
	}
}

// WrapBase returns the innermost layer of a client, around its base transport.
// It tells observers of each attempt. A policy has no use for it.
func WrapBase(base http.RoundTripper) http.RoundTripper {
	b := new(baseLayer)
	b.next, b.server, b.needs = base, b, observed
	b.offer(b.room[:])
	return &b.policyLayer
}

type baseLayer struct {
	policyLayer
	observed atomic.Pointer[observedBase]
	room     [2]policyLayer // as many as Standard has outside its hosts
}

// An observedBase is a base inside those of a client's observers that are policies too.
type observedBase struct {
	observers *policies.Observers
	base      http.RoundTripper
}

func (b *baseLayer) Serve(a *Attempt, _ http.RoundTripper) (*http.Response, error) {
	began := mono.Now()
	resp, err := a.Send(b.inside(a.call.client.Observers()))
	a.emitEnd(policies.AttemptFinished, 0, began, resp, err)
	return resp, err
}

func (b *baseLayer) inside(observers *policies.Observers) http.RoundTripper {
	if observers == nil {
		return b.next
	}
	o := b.observed.Load()
	if o == nil || o.observers != observers {
		o = &observedBase{observers, b.next}
		for _, observer := range *observers {
			if p, ok := observer.(policies.Policy); ok {
				o.base = p.Wrap(o.base)
			}
		}
		b.observed.Store(o)
	}
	return o.base
}
