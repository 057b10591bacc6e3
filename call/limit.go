package call

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/policies"
)

// ErrTimeout is matched by the error of an attempt, or of a Read of its body,
// whose Limit expired. It matches context.DeadlineExceeded.
var ErrTimeout = fault.Sentinel("seawall: timeout", context.DeadlineExceeded)

var errStalled = fmt.Errorf("%w: %w", ErrTimeout, fault.ErrStalled)

// A Limit bounds an attempt in time. A duration that is negative or zero is off,
// except as BodyIdle says. An upgraded connection or a CONNECT tunnel is exempt.
type Limit struct {
	// Name is the policy's Name in errors and events.
	Name string
	// Setting, if set, is what errors call the limit that expired, in place of
	// "Headers", "BodyIdle" or "Total": the setting as its user wrote it. If it
	// ends in a dot, the limit's key in a file is added: "timeout.bodyIdle".
	Setting string
	// Headers bounds the wait for the response. An upload's progress restarts it.
	Headers time.Duration
	// BodyIdle bounds each blocked Read of the response's body. If it is zero,
	// it equals Headers and spares streams of events.
	BodyIdle time.Duration
	// Total bounds headers and body together.
	Total time.Duration
	// Abandon returns on time even if the next layer ignores its context, and
	// closes what arrives late. It costs a goroutine.
	Abandon bool
}

// SendWithin is Send under a limit, which must not change afterwards. When that
// expires, the context of the inner policies ends and the error is ErrTimeout.
// All the limits of a call share one timer.
func (a *Attempt) SendWithin(limit *Limit, next http.RoundTripper) (*http.Response, error) {
	a.call.watch()
	return a.SendWithBackstop(limit, next)
}

// SendWithBackstop is SendWithin for a limit whose only purpose is to end waits.
// It cannot expire until something waits on the attempt's context or asks for its Err,
// so a layer that ignores both may answer late. Until then it costs no timer.
func (a *Attempt) SendWithBackstop(limit *Limit, next http.RoundTripper) (resp *http.Response, err error) {
	s := a.beginScope(limit)
	defer s.finishUnlessReading()
	var own *abandonable
	if limit.Abandon {
		own = new(abandonable)
		own.inherit(s.ctx, &s.Attempt, s.clone())
		resp, err = s.sendAbandoning(&own.Attempt, next)
	} else {
		resp, err = s.Send(next)
	}
	if !s.gotHeaders(resp) {
		body.Close(resp) // too late: its context has ended
		return nil, s.explainExpiry(err)
	}
	if own != nil && s.body != nil && !s.exempts(resp) {
		s.body.abandons = true
		own.link.Listen(s.ctx, own)
	}
	return resp, err
}

// bodyError returns the error for a Read of the body that s has cut off.
func (s *scope) bodyError() error {
	if s.expired.Load() == int32(noBound) { // something around it has ended
		return cancel.Err(s.ctx)
	}
	e := s.timeoutError(s.cause())
	e.LastStatus = 0 // the reader has the response
	return e
}

// A bound is one of the three durations of a Limit.
type bound int32

const (
	noBound bound = iota
	headers
	stalledUpload // Headers, while the caller's own body kept the transport waiting
	bodyIdle
	total
)

var bounds = [...]struct{ reason, setting, key, detail string }{
	headers:       {"headers", "Headers", "headers", "waiting for a response"},
	stalledUpload: {"headers", "Headers", "headers", "waiting for more of the request body"},
	bodyIdle:      {"body-idle", "BodyIdle", "bodyIdle", "waiting for more of the response body"},
	total:         {"total", "Total", "total", "before the call was complete"},
}

func (l *Limit) length(b bound) time.Duration {
	switch b {
	case bodyIdle:
		if l.BodyIdle != 0 {
			return l.BodyIdle
		}
	case total:
		return l.Total
	}
	return l.Headers
}

func (l *Limit) setting(b bound) string {
	if strings.HasSuffix(l.Setting, ".") {
		return l.Setting + bounds[b].key
	}
	return cmp.Or(l.Setting, bounds[b].setting)
}

const timeoutPolicy = "timeout"

func (s *scope) cause() error {
	if bound(s.expired.Load()) == stalledUpload {
		return errStalled
	}
	return ErrTimeout
}

func (s *scope) timeoutEvent() policies.Event {
	b := bound(s.expired.Load())
	return policies.Event{Kind: policies.TimedOut, Policy: timeoutPolicy, Name: s.limit.Name, Reason: bounds[b].reason, Duration: s.limit.length(b)}
}

func (s *scope) timeoutError(cause error) *policies.Error {
	b := bound(s.expired.Load())
	detail := fmt.Sprintf("%s (%s %s)", bounds[b].detail, s.limit.setting(b), s.limit.length(b))
	e := &policies.Error{Policy: timeoutPolicy, Name: s.limit.Name, Detail: detail, Err: cause}
	s.complete(e)
	return e
}

// explainExpiry returns the error for a limit that expired before the headers,
// in place of err, with which the inner policies gave up.
func (s *scope) explainExpiry(err error) error {
	if !errors.Is(err, fault.ErrQueued) {
		return s.timeoutError(s.cause())
	}
	e := s.timeoutError(fault.Queued(ErrTimeout))
	if queue, ok := errors.AsType[*policies.Error](err); ok {
		e.Detail += "; the " + queue.Policy + " " + queue.Detail
	}
	return e
}
