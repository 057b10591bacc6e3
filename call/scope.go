package call

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/mono"
)

// A scope is an attempt under one Limit, with a context of its own that the
// limit can end. It lasts until the response's body does.
type scope struct {
	Attempt
	context cancel.Context
	limit   *Limit
	outer   *scope // the limit around it, which may be that of another call
	began   mono.Time

	headersDue atomic.Int64 // a mono.Time; Never once they are in
	expired    atomic.Int32 // a bound
	abandoned  atomic.Bool  // nobody waits for it any more, and it must not go out
	distance   distance     // only the goroutine that sends it may look
	backup     backup

	// The call's timer.mu guards the rest.
	idles   bool          // BodyIdle applies to the body
	sibling *scope        // the next in timer.scopes
	body    *responseBody // nil until the headers are in
}

func dueAfter(from mono.Time, d time.Duration) mono.Time {
	if d <= 0 {
		return mono.Never
	}
	return from.Add(d)
}

// beginScope returns a under limit, whose time runs from now. Defer finishUnlessReading.
func (a *Attempt) beginScope(limit *Limit) *scope {
	now, s := mono.Now(), new(scope)
	s.context.Start(a.ctx)
	s.inherit(&s.context, a, a.req)
	s.scope, s.outer, s.limit, s.began, s.distance = s, a.scope, limit, now, atLimit
	s.headersDue.Store(int64(dueAfter(now, limit.Headers)))
	a.call.add(s)
	return s
}

// ended reports whether the limit, or a context around it, has ended everything under s.
func (s *scope) ended() bool {
	if r := s.backup.race.Load(); r != nil {
		return r.context.Ended()
	}
	return s.context.Ended()
}

func (s *scope) totalDue() mono.Time { return dueAfter(s.began, s.limit.Total) }

func (s *scope) ownDue() mono.Time { return min(s.totalDue(), mono.Time(s.headersDue.Load())) }

// due returns when the first of s and the limits around it expires. s may be nil.
func (s *scope) due() mono.Time {
	due := mono.Never
	for ; s != nil; s = s.outer {
		if !s.ended() { // one that has ended may be asked about through a context that outlives it
			due = min(due, s.ownDue())
		}
	}
	return due
}

// gotHeaders ends the wait for headers, and reports false if a limit ended it first.
// From here on the scope bounds resp's body, if there is one.
func (s *scope) gotHeaders(resp *http.Response) bool {
	c := s.call
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.expired.Load() != int32(noBound) {
		return false
	}
	s.headersDue.Store(int64(mono.Never))
	if !s.HasBody(resp) {
		return true
	}
	s.body = s.bodyOf(resp)
	s.body.hooks.add(s)
	switch l := s.limit; {
	case s.exempts(resp):
		c.remove(s)
	case l.BodyIdle != 0 || resp.ContentLength > 0 || !body.Stream(resp):
		idle := l.length(bodyIdle)
		if s.idles = idle > 0; s.idles && (s.body.idle == 0 || idle < s.body.idle) {
			s.body.idle = idle
		}
	}
	return true
}

// exempts reports whether resp's body is a connection, which no limit bounds.
func (s *scope) exempts(resp *http.Response) bool {
	return body.Upgraded(resp) || body.Tunnel(s.req, resp)
}

func (s *scope) finishUnlessReading() {
	if s.body == nil {
		s.BodyEnded(nil)
	}
}

// BodyEnded implements EndHook. It lets go of the timer and the context.
func (s *scope) BodyEnded(error) {
	c := s.call
	c.mu.Lock()
	c.remove(s)
	c.mu.Unlock()
	if s.expired.Load() == int32(noBound) { // otherwise expire gives the cause
		s.end(&cancel.Released)
	}
}

func (s *scope) end(e *cancel.Ending) {
	if r := s.backup.race.Load(); r != nil {
		r.context.End(e)
	}
	s.context.End(e)
}

// nextBound returns the bound that expires first, as things stand, and when.
func (s *scope) nextBound(now mono.Time) (bound, mono.Time) {
	b, due := total, s.totalDue()
	if headersDue := mono.Time(s.headersDue.Load()); headersDue < due {
		b, due = headers, headersDue
	}
	if s.idles {
		s.body.reading.CompareAndSwap(untimed, int64(now))
		if since := mono.Time(s.body.reading.Load()); since != 0 && since.Add(s.limit.length(bodyIdle)) < due {
			b, due = bodyIdle, since.Add(s.limit.length(bodyIdle))
		}
	}
	return b, due
}

func (s *scope) expire() {
	s.Emit(s.timeoutEvent())
	s.end(&cancel.Ending{Err: context.DeadlineExceeded, Cause: s.cause()})
}

// uploadMoved restarts Headers or, if the server sent those before it took the
// upload, the wait of a blocked Read.
func (s *scope) uploadMoved(now mono.Time) {
	if old := s.headersDue.Load(); old != int64(mono.Never) {
		s.headersDue.CompareAndSwap(old, int64(dueAfter(now, s.limit.Headers)))
		return
	}
	s.call.mu.Lock()
	b := s.body
	s.call.mu.Unlock()
	if b != nil {
		if old := b.reading.Load(); old != 0 {
			b.reading.CompareAndSwap(old, int64(now))
		}
	}
}
