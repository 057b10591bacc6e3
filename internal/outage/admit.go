package outage

import (
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/policies"
)

// This file is what a Gate does with calls: which it sends, holds and rejects.

// Admit decides on a call. If the decision is Hold, it returns a Waiter too.
func (g *Gate) Admit(now mono.Time, c *Call) (Pass, *Waiter) {
	g.review(now)
	d := Send
	switch {
	case g.IsOpen():
		d = g.admitWhileOpen(now, c)
	case g.pacer.storm:
		d = g.admitInStorm(now, c)
	}
	if d != Hold {
		return Pass{d, g.room.arrivals}, nil
	}
	w := g.room.hold(now, c)
	if last, rejection := g.room.overflow(w); last != nil {
		g.room.decide(last, g.outOfPatience(now, last, rejection))
	}
	return Pass{}, w
}

func (g *Gate) admitWhileOpen(now mono.Time, c *Call) Decision {
	switch {
	case !g.evidence.expectsToFail(c):
		return Send
	case g.room.empty() && g.room.takeTrial(now), c.Fallback && g.room.takeExtraTrial(c):
		return g.beginTrial(now)
	case c.Fallback, c.Retry && !g.canWait(now, c):
		return Down
	case !c.Retry && (!g.canWait(now, c) || g.mayBeServed(now, c)):
		return Send
	}
	return Hold
}

// admitInStorm paces new calls too. After an outage only the held ones are paced:
// a new call that waited behind them could miss a deadline that it would have met.
func (g *Gate) admitInStorm(now mono.Time, c *Call) Decision {
	switch {
	case !g.pacer.slow.matches(&c.Traits):
		return Send
	case g.pacer.hasRoom(), g.room.empty() && g.room.takeTrial(now), c.Fallback && g.room.takeExtraTrial(c):
		g.pacer.inFlight++
		return SendPaced
	case c.Fallback:
		return Down
	case !g.canWait(now, c):
		return Send
	}
	return Hold
}

// canWait reports whether c can wait for the next trial and still be answered in time.
func (g *Gate) canWait(now mono.Time, c *Call) bool {
	answer := 3 * g.times.Usual()
	if !g.pacer.hopeless() { // otherwise, sending it in time for a slow answer is no use
		answer = max(answer, g.latest+g.latest/4)
	}
	return now.Add(TrialEvery+answer) <= c.Deadline
}

// mayBeServed reports whether the host may be only slow or frozen, with its first
// success a long way off. To wait for that success would cost c its own.
func (g *Gate) mayBeServed(now mono.Time, c *Call) bool {
	o := &g.outage
	if o.quiet(now) {
		return true
	}
	// Calls that ran out of time do not show that the host is hung until it has long
	// been silent, and say nothing of a call that has more time than they had.
	silence := now.Sub(g.wentDown) + o.slowestFailure
	return o.lastFailure == Expired && (silence < LimitSilence || c.Deadline > now.Add(o.slowestFailure+o.slowestFailure/16))
}

func (g *Gate) beginTrial(now mono.Time) Decision {
	if g.outage.quietSince == 0 {
		g.outage.quietSince = now
	}
	return SendTrial
}

// outOfPatience decides on a call that can be held no longer. It is rejected
// only if it has had its chance, or nothing succeeds: a busy host may yet serve it.
func (g *Gate) outOfPatience(now mono.Time, w *Waiter, rejection Decision) Decision {
	switch {
	case w.call.Retry, w.number <= g.doomed:
		return rejection
	// A burst has filled the room before any trial could end, and what is known of the host may be old.
	// Low calls are the first to go, and do not get ahead of the others this way.
	case rejection == RoomFull && now.Sub(w.arrived) < TrialEvery && w.call.Priority >= policies.Normal:
		return SendTrial
	case g.IsOpen(), g.pacer.hopeless():
		return rejection
	}
	return Send
}

// Leave takes w out of the room, when its caller gives up. If the decision to
// send it had been made just then, that is taken back.
func (g *Gate) Leave(w *Waiter) {
	g.room.decide(w, Down)
	if w.pass.Decision == SendPaced {
		g.pacer.inFlight--
		g.release()
	}
}

// Flush decides on every held call, for an owner that no longer follows the gate.
func (g *Gate) Flush(d Decision) { g.room.sweep(func(*Waiter) Decision { return d }) }

// release sends held calls while the window has room.
func (g *Gate) release() {
	for !g.IsOpen() && !g.badSpell && !g.room.empty() && g.pacer.hasRoom() {
		g.sendPaced(g.room.next())
	}
}

func (g *Gate) sendPaced(w *Waiter) {
	g.pacer.inFlight++
	g.room.decide(w, SendPaced)
}

// tick sends one held call, however many are still unanswered.
func (g *Gate) tick() {
	g.lock.Lock()
	defer g.lock.Unlock()
	now := mono.Now()
	if !g.room.empty() && g.room.takeTrial(now) {
		switch {
		case g.IsOpen():
			w := g.room.chooseTrial(func(c *Call) bool { return g.spares(now, c) })
			g.outage.safeTrials = g.outage.safeTrials || w.call.Safe
			g.room.decide(w, g.beginTrial(now))
		case g.pacer.storm: // the calls that still time out may be filling the window
			g.sendPaced(g.room.chooseTrial(spareNone))
		default:
			g.sendPaced(g.room.next())
		}
		g.sweep(now)
	}
	g.room.schedule(now)
}

// spares reports whether c is better kept from being a trial. A failure would be
// the end of a call that is not safe, and it can yet be held through a restart.
func (g *Gate) spares(now mono.Time, c *Call) bool {
	return !c.Safe && g.RidingOut(now) && g.canWait(now.Add(lastChance), c)
}

// sweep decides on the held calls that have no reason, or no time, to wait for another trial.
func (g *Gate) sweep(now mono.Time) {
	open := g.IsOpen()
	// A slow host may be back within the ride-out, and give its first answer after it.
	ridingOut := g.RidingOut(now) || (g.outage.quiet(now) && g.RidingOut(now.Add(-2*g.times.Usual())))
	// The calls that were spared have their turn at the trials once the ride-out is over.
	sparedTurn := g.outage.safeTrials && g.RidingOut(now.Add(-lastChance))
	// A 500 may be the fault of one record, and the next be good. Sending a few such calls costs the host little.
	mayBeRecords := g.outage.lastFailure == Failed && g.Held() <= fewCallers
	g.room.sweep(func(w *Waiter) Decision {
		doomed := w.number <= g.doomed
		switch {
		case !open:
			if !g.canWait(now, &w.call) || now.Sub(w.arrived) >= longestPacing {
				return g.outOfPatience(now, w, Down)
			}
		case doomed:
			if (ridingOut || (sparedTurn && !w.call.Safe && !w.call.Retry)) && g.canWait(now, &w.call) {
				return Hold
			}
			if mayBeRecords && !w.call.Retry {
				return Send
			}
			return Down
		// Trials that hang or are throttled doom nobody. A retry has an outcome to go back to.
		case w.call.Retry:
			if !g.canWait(now, &w.call) || now.Sub(w.arrived) >= RideOut+2*g.times.Usual() {
				return Down
			}
		case g.mayBeServed(now, &w.call):
			return Send
		}
		return Hold
	})
}
