package breaker

import (
	"net/http"
	"time"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/guard"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/policies"
)

// State returns the state that the next call will find.
func (b *Breaker) State() State { return b.Stats().State }

// Stats returns the state and the counts behind it.
func (b *Breaker) Stats() Stats {
	b.mu.Lock()
	defer b.mu.Unlock()
	now := mono.Now()
	state, left := b.state(now)
	in := b.total(now)
	return Stats{state, b.reason, left, in.calls, in.failures, in.slow, b.streak}
}

// ForceOpen rejects every call until Reset.
func (b *Breaker) ForceOpen() { b.forceDirectly(ForcedOpen) }

// ForceClosed admits every call until Reset.
func (b *Breaker) ForceClosed() { b.forceDirectly(ForcedClosed) }

func (b *Breaker) forceDirectly(to State) {
	b.mu.Lock()
	b.force(to, nil)
	b.unlock(nil)
}

// Reset closes the breaker, ends any forcing and forgets all outcomes.
func (b *Breaker) Reset() {
	b.mu.Lock()
	b.reset()
	b.dropGate()
	b.unlock(nil)
}

// Report adds an outcome that was learnt later, such as a delivery receipt. It
// counts as one more call, and only while the breaker is closed.
func (b *Breaker) Report(ok bool) {
	b.mu.Lock()
	if phase := b.current(); phase.state() == Closed {
		v := &visit{ticket: ticket{phase: phase}, began: mono.Now(), outcome: outage.Failed}
		if ok {
			v.outcome = outage.Succeeded
		}
		b.record(v.began, &v.ticket, result{failed: !ok})
		b.weigh(v, v.began)
	}
	b.unlock(nil)
}

// Config returns the settings in force, with defaults filled in. Those that do
// not apply, such as the thresholds of a breaker that has none, stay zero.
func (b *Breaker) Config() Config { return b.config.Load().shown() }

// Update changes the settings. It keeps the state, any forcing, the counts and
// the end of a break that has begun. A change of state that it causes is announced on another goroutine.
func (b *Breaker) Update(c Config) error {
	if err := c.Validate(); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.unlockAndAnnounceLater()
	next := c.withDefaults()
	old := b.config.Swap(next)
	b.window.Resize(mono.Now(), next.Window)
	if next.holds != old.holds || next.byEvidence != old.byEvidence {
		if b.holding { // it stays open, now for a timed break
			b.breakEnds = mono.Now().Add(next.OpenFor)
			b.move(Open, b.reason)
		}
		b.dropGate()
	}
	if next.Store != old.Store || next.Key != old.Key {
		b.join()
	}
	return nil
}

// forgotten is how long after its break a breaker that no call has tried still
// counts as in use. Without it, hosts that died once would fill a keyed group for ever.
const forgotten = time.Hour

// Idle implements policies.Idler. An open or forced breaker is never idle.
func (b *Breaker) Idle() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	state := b.current().state()
	return state == Closed || (!state.forced() && len(b.trials) == 0 && mono.Now() >= b.breakEnds.Add(forgotten))
}

// Audience returns the observed clients that use the breaker.
func (b *Breaker) Audience() *policies.Audience { return &b.audience }

// unlock releases the lock and announces the changes made under it, which arose
// from a if that is not nil. One goroutine announces at a time, so that
// changes arrive in order, and a callback may itself use the breaker.
func (b *Breaker) unlock(a *call.Attempt) {
	b.followGate()
	for len(b.notices) > 0 && !b.announcing {
		n := b.notices[0]
		b.notices, b.announcing = b.notices[1:], true
		b.mu.Unlock()
		b.announce(a, n)
		b.mu.Lock()
		b.announcing = false
	}
	b.mu.Unlock()
}

// unlockAndAnnounceLater is unlock for New and Update. A group or a loader calls
// those under a lock of its own, which a callback or an observer may want.
func (b *Breaker) unlockAndAnnounceLater() {
	defer b.mu.Unlock()
	if b.followGate(); len(b.notices) > 0 {
		go func() {
			b.mu.Lock()
			b.unlock(nil)
		}()
	}
}

func (b *Breaker) announce(a *call.Attempt, n notice) {
	var req *http.Request
	if a != nil {
		req = a.Request()
	}
	if e := n.pacing; e != nil {
		e.Policy, e.Name = kind, b.config.Load().Name
		b.audience.Emit(req, *e)
		return
	}
	c := n.change
	b.audience.Emit(req, policies.Event{
		Kind: policies.StateChanged, Policy: kind, Name: c.Name, From: c.From.String(), To: c.To.String(), Reason: c.Reason,
	})
	if notify := b.config.Load().OnStateChange; notify != nil {
		// The call that happened to cause the change must not lose its response to a callback.
		defer guard.Log("OnStateChange")
		notify(c)
	}
}
