// Package inflight keeps track of a client's calls until their bodies end, so
// that a shutdown can wait for them or cancel them.
package inflight

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/mono"
)

// The stages of a Set, which only ever moves on.
const (
	closed    = 1 << iota // it refuses new calls
	draining              // no call waits any more
	cancelled             // not even a redirect is followed
)

// errCancelled ends the calls that a shutdown has no more time for.
var errCancelled = fmt.Errorf("seawall: the client factory shut down: %w", context.Canceled)

// A Set is the calls in flight. Its zero value is empty and open.
type Set struct {
	stages atomic.Uint32

	mu     sync.Mutex
	newest *Entry
	listed int
	// A caller may drop a body without closing it, and net/http then lets it be
	// collected. So whenever the list has grown long, its entries move here.
	aged    []weak.Pointer[Entry]
	sweepAt int // the length at which aged is next rid of calls that are over

	nextHopBy mono.Time // when the latest redirect will have been followed, if it is
}

// An Entry is one call. It is meant to be part of what the call's body refers to.
type Entry struct {
	ctx      cancel.Context
	set      *Set
	wake     atomic.Pointer[chan struct{}] // nil until the call waits
	upgraded *io.Closer                    // the connection that the call has become, or nil

	older, newer *Entry // set.mu guards these and isListed
	isListed     bool

	// Redirects says that the call's response is a redirect. Set it before BodyEnded.
	Redirects bool
	woken     atomic.Bool // wake is closed
}

const maxListed = 256

// Add enters e, and returns the context that the call must run under. Call e.BodyEnded when it is over.
func (s *Set) Add(ctx context.Context, e *Entry) context.Context {
	e.ctx.Start(ctx)
	e.set = s
	s.mu.Lock()
	if s.listed >= maxListed {
		s.age()
	}
	if e.older, e.isListed = s.newest, true; e.older != nil {
		e.older.newer = e
	}
	s.newest = e
	s.listed++
	s.mu.Unlock()
	return &e.ctx
}

// AddUpgraded enters e for a connection that a call has become. That outlives
// the call's context, so only closing it ends it.
func (s *Set) AddUpgraded(conn io.Closer, e *Entry) {
	e.upgraded = &conn
	if s.Add(context.Background(), e); s.reached(cancelled) {
		e.cancel()
	}
}

// Close makes the set refuse new calls.
func (s *Set) Close() { s.stages.Or(closed) }

func (s *Set) reached(stage uint32) bool { return s.stages.Load()&stage != 0 }

// Refusal returns why a call must not go on, or nil. Ask after Add, so that
// each call is either refused or seen by Drain.
func (s *Set) Refusal(isRedirectHop bool) error {
	switch {
	case !isRedirectHop && s.reached(closed):
		return fault.ErrClosed
	case s.reached(cancelled):
		return errCancelled
	}
	return nil
}

func (s *Set) age() {
	for s.newest != nil {
		s.aged = append(s.aged, weak.Make(s.newest))
		s.unlist(s.newest)
	}
	if len(s.aged) >= s.sweepAt {
		s.aged = slices.DeleteFunc(s.aged, func(p weak.Pointer[Entry]) bool { return inFlight(p) == nil })
		s.sweepAt = 2 * len(s.aged)
	}
}

func inFlight(p weak.Pointer[Entry]) *Entry {
	if e := p.Value(); e != nil && !e.ctx.KnownEnded() {
		return e
	}
	return nil
}

func (s *Set) unlist(e *Entry) {
	if e.older != nil {
		e.older.newer = e.newer
	}
	if e.newer != nil {
		e.newer.older = e.older
	} else {
		s.newest = e.older
	}
	e.older, e.newer, e.isListed = nil, nil, false
	s.listed--
}

// hopDelay is how long http.Client may take to follow a redirect. Between the
// two hops, the call is in no set.
const hopDelay = 100 * time.Millisecond

// Drain ends the waits of all calls, now and later. It returns the calls that
// are in flight, and how soon one that is between two hops may be back.
func (s *Set) Drain() (entries []*Entry, nextHop time.Duration) {
	s.stages.Or(closed | draining)
	s.mu.Lock()
	if left := s.nextHopBy.Sub(mono.Now()); left > 0 && left <= hopDelay {
		nextHop = left
	}
	s.age()
	for _, p := range s.aged {
		if e := inFlight(p); e != nil {
			entries = append(entries, e)
		}
	}
	s.mu.Unlock()
	// Outside the lock, which every call takes, because this asks the callers' own contexts.
	entries = slices.DeleteFunc(entries, func(e *Entry) bool { return e.ctx.Ended() })
	for _, e := range entries {
		if wake := e.wake.Load(); wake != nil {
			e.wakeUp(*wake)
		}
	}
	return entries, nextHop
}

// Cancel ends the calls that are in flight, and their redirects.
func (s *Set) Cancel() {
	s.stages.Or(cancelled)
	entries, _ := s.Drain()
	for _, e := range entries {
		e.cancel()
	}
}

// BodyEnded takes the call out of its set.
func (e *Entry) BodyEnded(error) {
	e.set.mu.Lock()
	if e.isListed {
		e.set.unlist(e)
	}
	if e.Redirects {
		e.set.nextHopBy = mono.Now().Add(hopDelay)
	}
	e.set.mu.Unlock()
	e.ctx.Release()
}

// Done is closed when the call is over, or its caller has given up.
func (e *Entry) Done() <-chan struct{} { return e.ctx.Done() }

func (e *Entry) cancel() {
	e.ctx.Cancel(context.Canceled, errCancelled)
	if e.upgraded != nil {
		_ = (*e.upgraded).Close()
	}
}

// Draining reports whether Drain has been called. e may be nil.
func (e *Entry) Draining() bool { return e != nil && e.set.reached(draining) }

// WakesOnDrain returns a channel that Drain closes, or nil if e is nil. Each
// call has its own, because a channel cannot cross a testing/synctest bubble.
func (e *Entry) WakesOnDrain() <-chan struct{} {
	if e == nil {
		return nil
	}
	if e.wake.Load() == nil {
		e.wake.CompareAndSwap(nil, new(make(chan struct{})))
	}
	wake := *e.wake.Load()
	if e.Draining() {
		e.wakeUp(wake)
	}
	return wake
}

func (e *Entry) wakeUp(wake chan struct{}) {
	if e.woken.CompareAndSwap(false, true) {
		close(wake)
	}
}
