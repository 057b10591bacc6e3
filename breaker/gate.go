package breaker

import (
	"fmt"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/holding"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/policies"
)

// This file is the breaker that has no threshold. An outage.Gate makes its
// decisions, and the circuit follows the gate, so that State, Stats, forcing
// and events are the same for both kinds. The lock is held unless a comment says otherwise.

// A gateLock is the breaker's lock as the gate's timer takes it.
type gateLock Breaker

func (l *gateLock) Lock()   { l.mu.Lock() }
func (l *gateLock) Unlock() { (*Breaker)(l).unlock(nil) }

// gated reports whether the gate decides on calls now, as opposed to the circuit.
func (b *Breaker) gated() bool {
	return b.gate != nil && (b.holding || (b.current().state() == Closed && b.config.Load().holds))
}

// passGate returns a's admission, after a wait if the gate holds it, or the
// error to return. It releases the lock.
func (b *Breaker) passGate(a *call.Attempt, c *outage.Call) (ticket, error) {
	g := b.gate
	pass, w := g.Admit(mono.Now(), c)
	if w != nil {
		b.unlock(a)
		leave := func(w *outage.Waiter) {
			b.mu.Lock()
			g.Leave(w)
			b.unlock(a)
		}
		var err error
		if pass, err = (holding.Holder{Policy: kind, Name: b.config.Load().Name, Leave: leave}).Wait(a, w); err != nil {
			return ticket{}, err
		}
		b.mu.Lock()
	}
	b.followGate()
	if pass.Rejects() {
		e := b.gateRejection(pass.Decision)
		b.unlock(a)
		return ticket{}, a.Reject(e)
	}
	t := ticket{phase: b.current(), gate: g, pass: pass}
	b.unlock(a)
	return t, nil
}

var roomFull = fmt.Sprintf("is holding %d calls already, for a host that is down or overloaded", outage.RoomSize)

func (b *Breaker) gateRejection(d outage.Decision) *policies.Error {
	e := b.rejection(mono.Now())
	switch {
	case d != outage.Down:
		e.Detail = roomFull
	case b.current().state() == Closed:
		e.Detail, e.RetryAfter = "is pacing calls to a host that is overloaded", outage.TrialEvery
	}
	return e
}

// weigh adds v's outcome to the evidence that the host is down. A Report has no attempt.
func (b *Breaker) weigh(v *visit, now mono.Time) {
	if b.gate != nil || v.outcome.Failure() {
		b.addEvidence(v, now)
	}
}

func (b *Breaker) addEvidence(v *visit, now mono.Time) {
	config, a, t, began, o := b.config.Load(), v.attempt, v.ticket, v.began, v.outcome
	if !config.byEvidence || (!b.holding && b.current().state() != Closed) {
		return
	}
	if b.gate == nil {
		b.gate = outage.NewGate((*gateLock)(b), &b.times)
	}
	c := outage.Call{Unknown: true}
	if a != nil {
		c = outage.CallOf(a.Head(), a.Number())
		c.Fallback = a.HasFallback()
	}
	if !config.holds {
		if t.phase != b.current() { // it was admitted before the last break, and is no news of the host since
			o = outage.NoVerdict
		}
		if reason := b.gate.Weigh(began, now, &c, o); reason != "" {
			b.open(now, reason)
		}
		return
	}
	if t.gate != b.gate {
		t.pass = outage.Pass{}
	}
	b.gate.Record(began, now, &c, t.pass, o)
	if a != nil && o.Failure() {
		a.Call().Notes().Advise(b.gate.Advice(now, &c, o))
	}
}

// followGate brings the circuit and the gate into line, after a change to either.
func (b *Breaker) followGate() {
	g := b.gate
	if g == nil {
		return
	}
	state := b.current().state()
	switch {
	case b.holding && !g.IsOpen():
		b.close("a call succeeded")
	case b.holding:
	case state != Closed: // it has been forced, or a timed break has begun
		b.dropGate()
		return
	case g.IsOpen():
		b.breakEnds = mono.Now()
		b.move(Open, b.withLastStatus(g.Reason()))
		b.holding = true
	}
	b.notePacing(g.Window(), g.InStorm())
	if g.Calm() {
		b.gate = nil
	}
}

// dropGate forgets the evidence. The calls that were held meet the circuit's present state.
func (b *Breaker) dropGate() {
	if b.gate == nil {
		return
	}
	if state := b.current().state(); state == Closed || state == ForcedClosed {
		b.gate.Flush(outage.Send)
	} else {
		b.gate.Flush(outage.Down)
	}
	b.gate, b.holding = nil, false
	b.notePacing(0, false)
}

func (b *Breaker) notePacing(window int, storm bool) {
	if pacing := window > 0; pacing != b.pacing.Load() {
		b.pacing.Store(pacing)
		e := &policies.Event{Kind: policies.PacingChanged, To: "on", Limit: window, Reason: "held calls are being released"}
		switch {
		case !pacing:
			e.To, e.Reason = "off", ""
		case storm:
			e.Reason = "a gateway keeps giving up on the host"
		}
		b.notices = append(b.notices, notice{pacing: e})
	}
}

// Holding implements policies.HoldReporter. Only a breaker with no settings holds calls.
func (b *Breaker) Holding() policies.Holding {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.gate == nil {
		return policies.Holding{}
	}
	return policies.Holding{Held: b.gate.Held(), Window: b.gate.Window()}
}
