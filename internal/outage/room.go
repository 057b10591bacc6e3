package outage

import (
	"math/rand/v2"
	"time"

	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/queue"
)

const (
	// RoomSize is the most calls that are held for one host.
	RoomSize = 1400
	// TrialEvery is the longest gap between the calls that are sent to find out whether the host is back.
	TrialEvery = 200 * time.Millisecond
	// The gaps vary, or they could all miss the good spells of a host that flaps to a beat.
	shortestGap = 160 * time.Millisecond
)

// A Waiter is a call that is being held.
type Waiter struct {
	call    Call
	arrived mono.Time
	number  uint64 // in order of arrival, from 1
	place   *queue.Waiter[*Waiter]
	decided chan struct{}
	pass    Pass
	crowd   *crowd // that holds it, if a Limit does
}

// Decided is closed once there is a decision on the call.
func (w *Waiter) Decided() <-chan struct{} { return w.decided }

// Pass returns the decision, once Decided is closed.
func (w *Waiter) Pass() Pass { return w.pass }

// A room holds calls, and keeps the time of their trials. Within a priority the
// newest call comes first, since its caller is the likeliest to be still
// interested, and retries come last. Its owner's lock guards it.
type room struct {
	queue     queue.Queue[*Waiter]
	arrivals  uint64
	round     round
	nextTrial mono.Time
	timer     *time.Timer // running only while calls are held
	tick      func()      // what the timer calls, without the lock, when a trial is due
}

func (r *room) empty() bool { return r.queue.Len() == 0 }

// hold adds a call. The owner must then deal with any overflow.
func (r *room) hold(now mono.Time, c *Call) *Waiter {
	r.arrivals++
	w := &Waiter{call: *c, arrived: now, number: r.arrivals, decided: make(chan struct{})}
	if c.Retry {
		w.place = r.queue.PushBack(c.Priority, w)
	} else {
		w.place = r.queue.PushFront(c.Priority, w)
	}
	if r.queue.Len() == 1 {
		r.schedule(now)
	}
	return w
}

// overflow returns the call that must leave because newcomer has overfilled the
// room, or nil. If it is to be rejected, the decision says why.
func (r *room) overflow(newcomer *Waiter) (*Waiter, Decision) {
	if r.queue.Len() <= RoomSize {
		return nil, Hold
	}
	last := r.queue.Back().Value
	if last.call.Priority < newcomer.call.Priority {
		return last, Displaced
	}
	return last, RoomFull
}

// decide ends w's wait. It does nothing if that has ended already.
func (r *room) decide(w *Waiter, d Decision) {
	if !r.queue.Remove(w.place) {
		return
	}
	w.pass = Pass{d, r.arrivals}
	close(w.decided)
	if r.empty() {
		r.timer.Stop()
	}
}

// sweep decides on every call for which decision does not return Hold.
func (r *room) sweep(decision func(*Waiter) Decision) {
	for place := range r.queue.All() {
		if d := decision(place.Value); d != Hold {
			r.decide(place.Value, d)
		}
	}
}

// next returns the call to be sent next. The room is not empty.
func (r *room) next() *Waiter { return r.queue.Front().Value }

// takeTrial reports whether a trial is due, and if so sets the time of the next.
func (r *room) takeTrial(now mono.Time) bool {
	if now < r.nextTrial {
		return false
	}
	r.nextTrial = now.Add(shortestGap + rand.N(TrialEvery-shortestGap))
	return true
}

// schedule sets the timer for the next trial, if any call is held.
func (r *room) schedule(now mono.Time) {
	if !r.empty() {
		if r.timer != nil {
			r.timer.Stop()
		}
		// A new timer each time, since a timer cannot cross a synctest bubble.
		r.timer = time.AfterFunc(r.nextTrial.Sub(now), r.tick)
	}
}
