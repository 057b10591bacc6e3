package outage

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/mono"
)

// The default limit binds at LimitCalls, once the host has been silent for
// LimitSilence and for twice its slowest recent answer.
const (
	LimitCalls   = 2000
	LimitSilence = 10 * time.Second
)

// A Limit keeps calls from piling up on a host that hangs. A host that answers
// anything is never limited, however many calls it has. The zero value is ready to use.
//
// While the limit binds, trials still pass. The other calls are held for as long
// as a trial would take to be answered, so that none is lost when the host returns.
type Limit struct {
	awaiting atomic.Int32
	crowd    atomic.Pointer[crowd] // nil unless there have been LimitCalls calls since the last answer
}

type crowd struct {
	times *Times
	since mono.Time

	mu   sync.Mutex
	room room
	over bool // the host has answered
}

// Enter counts a call if it may plainly be sent. If it returns false, ask Admit.
func (l *Limit) Enter() bool {
	if l.awaiting.Add(1) <= LimitCalls {
		return true
	}
	l.awaiting.Add(-1)
	return false
}

// Admit decides on a call that Enter refused, as Gate.Admit does. A call that is
// then sent must be counted with Sent.
func (l *Limit) Admit(now mono.Time, c *Call, times *Times) (Decision, *Waiter) {
	if !times.HasAnswered() || times.Silence(now) < max(LimitSilence, 2*times.Slowest()) {
		return Send, nil
	}
	cr := l.crowd.Load()
	for ; cr == nil; cr = l.crowd.Load() {
		fresh := &crowd{times: times, since: now}
		fresh.room.tick = fresh.tick
		l.crowd.CompareAndSwap(nil, fresh)
	}
	cr.mu.Lock()
	defer cr.mu.Unlock()
	switch {
	// The silence may be that of a few long polls, and the crowd a burst that has only just been sent.
	case cr.over, now.Sub(cr.since) < TrialEvery:
		return Send, nil
	case cr.room.empty() && cr.room.takeTrial(now), c.Fallback && cr.room.takeExtraTrial(c):
		return SendTrial, nil
	case c.Fallback:
		return Down, nil
	case now.Add(cr.patience()) > c.Deadline: // it will soon be gone, so it cannot pile up
		return Send, nil
	}
	w := cr.room.hold(now, c)
	w.crowd = cr
	if last, rejection := cr.room.overflow(w); last != nil {
		cr.room.decide(last, rejection)
	}
	return Hold, w
}

// patience is how long a call is held: until the next trial, and for that trial's answer.
func (cr *crowd) patience() time.Duration { return TrialEvery + 3*cr.times.Usual() }

func (cr *crowd) tick() {
	cr.mu.Lock()
	defer cr.mu.Unlock()
	now := mono.Now()
	if !cr.room.empty() && cr.room.takeTrial(now) {
		cr.room.decide(cr.room.chooseTrial(spareNone), SendTrial)
		cr.room.sweep(func(w *Waiter) Decision {
			if now.Sub(w.arrived) >= cr.patience() {
				return Down
			}
			return Hold
		})
	}
	cr.room.schedule(now)
}

// Leave takes w out of the room, when its caller gives up.
func (l *Limit) Leave(w *Waiter) {
	w.crowd.mu.Lock()
	defer w.crowd.mu.Unlock()
	w.crowd.room.decide(w, Down)
}

// Sent counts a call that Admit let through.
func (l *Limit) Sent() { l.awaiting.Add(1) }

// End notes that a call has its headers or has failed. An answer releases every held call.
func (l *Limit) End(answered bool) {
	idle := l.awaiting.Add(-1) == 0
	if cr := l.crowd.Load(); cr != nil && (answered || idle) && l.crowd.CompareAndSwap(cr, nil) {
		cr.mu.Lock()
		defer cr.mu.Unlock()
		cr.over = true
		cr.room.sweep(func(*Waiter) Decision { return Send })
	}
}

// Awaiting returns the number of calls that await headers.
func (l *Limit) Awaiting() int { return int(l.awaiting.Load()) }

// Held returns the number of calls that are being held.
func (l *Limit) Held() int {
	cr := l.crowd.Load()
	if cr == nil {
		return 0
	}
	cr.mu.Lock()
	defer cr.mu.Unlock()
	return cr.room.queue.Len()
}
