package call

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/seawall/seawall/internal/async"
	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/fault"
)

// abandonedErr says why a limit around a has stopped waiting for it, or returns
// nil. a's own context need not show that, since middleware may have replaced it.
func (a *Attempt) abandonedErr() error {
	for s := a.scope; s != nil && s.call == a.call; s = s.outer {
		if s.abandoned.Load() {
			return s.Err()
		}
	}
	return nil
}

// sendAbandoning stops waiting for next when the context ends.
func (s *scope) sendAbandoning(own *Attempt, next http.RoundTripper) (*http.Response, error) {
	c, results := s.call, make(chan async.Result, 1)
	sends := c.sends.Load()
	async.Go(0, func() (*http.Response, error) { return own.Send(next) }, results)
	select {
	case r := <-results:
		r.Raise()
		return r.Resp, r.Err
	case <-s.watchedContext().Done():
	}
	s.abandoned.Store(true)
	async.CloseLateResults(results, 1)
	failingOver := c.readExtras().elsewhere.Load() > 0 // another client has the request, and has not said what became of it
	if !failingOver && !c.has(detached) && (c.sends.Load() == sends || (c.outside.Load() == 0 && c.NotSent())) {
		return nil, fault.Queued(s.Err()) // it was waiting for an inner policy, and now cannot go out
	}
	c.MarkMaybeSent()
	return nil, s.Err()
}

// An abandonable is the attempt that a limit with Abandon sends, on a goroutine of its own.
type abandonable struct {
	Attempt
	link cancel.Link
}

// Cancelled cuts off the response's body, because a Read may ignore the context too.
// A caller who cancelled between Reads may still have what has arrived, as with net/http.
func (a *abandonable) Cancelled() {
	if s := a.scope; s.body.reading.Load() != 0 || errors.Is(s.ctx.Err(), context.DeadlineExceeded) {
		s.cutOff()
	}
}

// cutOff fails the Reads of s's body, unless that has ended.
func (s *scope) cutOff() {
	if b := s.body; !b.ended.Load() {
		b.expired.CompareAndSwap(nil, s)
		go b.body.Close() // it may wait for the Read
	}
}

// lateReadTime is how long a caller who has cancelled may go on reading, from its next Read.
const lateReadTime = 100 * time.Millisecond

// beginAbandonableRead is beginRead for a body under a limit with Abandon.
func (b *responseBody) beginAbandonableRead() {
	s := b.hooks.endedAbandoner()
	if s == nil { // a later Read must not show, since Cancelled may be yet to run
		b.beginRead()
		s = b.hooks.endedAbandoner() // again, since Cancelled may have looked just before
	}
	if s != nil && s.abandoned.CompareAndSwap(false, true) {
		time.AfterFunc(lateReadTime, s.cutOff)
	}
}

// endedAbandoner returns the innermost limit with Abandon whose context has ended, or nil.
func (l *hookList) endedAbandoner() *scope {
	for ; l != nil; l = l.rest {
		for _, hook := range l.first {
			if s, ok := hook.(*scope); ok && s.limit.Abandon {
				if s.catchUp(); s.ended() {
					return s
				}
			}
		}
	}
	return nil
}

// catchUp brings a cancellation by the caller in as far as s. Our contexts hear of one
// a moment late unless they are asked, and a standard context between two of them,
// such as that of a Fork, does not pass the question on. So ask each, from the outside in.
func (s *scope) catchUp() {
	if s.outer != nil {
		s.outer.catchUp()
	}
	s.call.catchUp()
	_ = s.ctx.Err()
	if r := s.backup.race.Load(); r != nil {
		_ = r.context.Err()
	}
}

func (c *Call) catchUp() {
	switch e := c.readExtras(); {
	case e.within != nil:
		e.within.call.catchUp()
	case e.via != nil:
		e.via.from.call.catchUp()
	}
	_ = c.first.ctx.Err()
}
