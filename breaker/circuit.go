package breaker

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/clientstate"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/internal/window"
	"github.com/seawall/seawall/policies"
)

// A circuit is the state machine. It knows nothing of HTTP, and its owner's
// lock guards everything but the atomics.
type circuit struct {
	// While closed. Every call writes to these, so they are next to the lock.
	streak      int
	hasFailures bool // the window may hold a failure or a slow call
	window      window.Window[tally]
	// A success ends a streak at its headers, but its body may yet break. The
	// streak waits here until some body has ended well.
	suspended atomic.Int64

	config atomic.Pointer[settings]
	phase  atomic.Uint64

	reason     string
	lastStatus int
	notices    []notice    // not yet announced
	fleet      *membership // nil unless shared

	forcedBy *clientstate.State // the client whose order has forced it, or nil

	// While open or half-open.
	holding      bool // the gate has opened it, and there is no timed break
	detail       detail
	breakEnds    mono.Time
	failedTrials int
	trials       []trial // admitted and not yet decided
	passed       int
	trialsBegun  uint32
}

// A notice is a change of state or, if pacing is set, of pacing.
type notice struct {
	change Change
	pacing *policies.Event
}

// A detail is the words of the latest rejection.
type detail struct {
	left time.Duration
	text string
}

const windowSteps = 10

// A phase is one stay in one state: the state, and above it a generation
// number, so that one comparison drops the results of earlier stays.
type phase uint64

func (p phase) state() State { return State(p & 0xff) }

// A ticket is a call's admission.
type ticket struct {
	phase phase
	trial uint32 // 0 unless half-open

	gate *outage.Gate // that gave pass, or nil
	pass outage.Pass
}

type trial struct {
	number  uint32
	expires mono.Time
}

type tally struct{ calls, failures, slow int }

type result struct {
	failed, slow bool
	status       int  // of a failure, if it had one
	streaming    bool // a success whose body is still to come
}

func (c *circuit) current() phase { return phase(c.phase.Load()) }

// admit returns a ticket, or false if the call is to be rejected.
func (c *circuit) admit(now mono.Time) (ticket, bool) {
	config := c.config.Load()
	if c.current().state() == Open && now >= c.breakEnds {
		c.move(HalfOpen, "the break has ended")
	}
	switch c.current().state() {
	case Closed, ForcedClosed:
		return ticket{phase: c.current()}, true
	case HalfOpen:
		if config.holds { // Update has taken away the timed breaks, and the last one has run its course
			c.close("the break has ended")
			return ticket{phase: c.current()}, true
		}
		if c.passed >= config.Trials { // Update has lowered Trials
			c.recover()
			return ticket{phase: c.current()}, true
		}
		c.trials = slices.DeleteFunc(c.trials, func(t trial) bool { return now >= t.expires })
		if c.passed+len(c.trials) < config.Trials && (c.fleet == nil || c.fleet.MayTry()) {
			c.trialsBegun = max(c.trialsBegun+1, 1)
			c.trials = append(c.trials, trial{c.trialsBegun, now.Add(config.OpenFor)})
			return ticket{phase: c.current(), trial: c.trialsBegun}, true
		}
	case Open, ForcedOpen:
	}
	return ticket{}, false
}

// withdraw gives back the place of a trial.
func (c *circuit) withdraw(t *ticket) {
	c.trials = slices.DeleteFunc(c.trials, func(held trial) bool { return held.number == t.trial })
}

// record takes the verdict on a call. A trial that has lost its place still
// counts, or a server that answers in just over OpenFor would never be trusted again.
func (c *circuit) record(now mono.Time, t *ticket, r result) {
	if t.phase != c.current() {
		return
	}
	if r.failed {
		c.lastStatus = r.status
	}
	if c.holding {
		return
	}
	if t.trial != 0 {
		c.withdraw(t)
		c.decideTrial(now, r)
		return
	}
	bucket := c.window.Current(now)
	bucket.calls++
	if r.slow {
		bucket.slow++
	}
	c.hasFailures = c.hasFailures || r.failed || r.slow
	switch {
	case r.failed:
		bucket.failures++
		c.streak++
	case r.streaming:
		if streak := int64(c.streak); streak > c.suspended.Load() {
			c.suspended.Store(streak)
		}
		c.streak = 0
	default:
		c.streak = 0
		c.confirm()
	}
	c.check(now)
}

// confirm notes a success that is complete. It needs no lock.
func (c *circuit) confirm() {
	if c.suspended.Load() != 0 {
		c.suspended.Store(0)
	}
}

// overturn makes a failure of the success that was recorded at then.
func (c *circuit) overturn(now, then mono.Time, admitted phase) {
	if admitted != c.current() || c.holding {
		return
	}
	c.lastStatus = 0
	if admitted.state() == HalfOpen {
		c.decideTrial(now, result{failed: true})
		return
	}
	bucket := c.window.At(now, then)
	if bucket == nil {
		bucket = c.window.Current(now)
		bucket.calls++
	}
	bucket.failures++
	c.hasFailures = true
	c.streak += int(c.suspended.Swap(0)) + 1
	c.check(now)
}

func (c *circuit) decideTrial(now mono.Time, r result) {
	config := c.config.Load()
	switch {
	case r.failed:
		c.failedTrials++
		c.open(now, "a trial call failed")
	case r.slow:
		c.failedTrials++
		c.open(now, fmt.Sprintf("a trial call took over %s", config.SlowCall))
	default:
		if c.passed++; c.passed >= config.Trials {
			c.recover()
		}
	}
}

func (c *circuit) check(now mono.Time) {
	if !c.hasFailures || c.current().state() != Closed || c.config.Load().byEvidence {
		return
	}
	in := c.total(now)
	if c.hasFailures = in.failures+in.slow+c.streak > 0; c.hasFailures {
		if reason := c.config.Load().tripped(in, c.streak); reason != "" {
			c.open(now, reason)
		}
	}
}

func (c *circuit) total(now mono.Time) (sum tally) {
	for bucket := range c.window.All(now) {
		sum = tally{sum.calls + bucket.calls, sum.failures + bucket.failures, sum.slow + bucket.slow}
	}
	return sum
}

func (c *circuit) withLastStatus(reason string) string {
	if c.lastStatus == 0 {
		return reason
	}
	return fmt.Sprintf("%s; last status %d", reason, c.lastStatus)
}

func (c *circuit) open(now mono.Time, reason string) {
	config := c.config.Load()
	length := config.breakAfter(c.failedTrials)
	c.breakEnds = now.Add(length)
	c.move(Open, c.withLastStatus(reason))
	c.fleet.opened(length, config.OpenFor)
}

func (c *circuit) force(to State, by *clientstate.State) {
	c.forcedBy = by
	if c.current().state() != to {
		c.move(to, "forced")
	}
}

func (c *circuit) reset() {
	c.forcedBy = nil
	if c.current().state() != Closed {
		c.fleet.reportClosed(Link.Withdraw)
	}
	c.close("reset")
}

func (c *circuit) recover() {
	c.close("trials succeeded")
	c.fleet.reportClosed(Link.Recovered)
}

func (c *circuit) close(reason string) {
	c.window.Clear()
	c.confirm()
	c.streak, c.failedTrials, c.lastStatus = 0, 0, 0
	c.move(Closed, reason)
	if c.fleet != nil {
		c.fleet.following = false
	}
}

// move begins a new phase, even in the same state.
func (c *circuit) move(to State, reason string) {
	from := c.current()
	c.phase.Store((uint64(from)>>8+1)<<8 | uint64(to))
	c.trials, c.passed, c.holding, c.detail = nil, 0, false, detail{}
	if from.state() != to {
		c.reason = reason
		c.notices = append(c.notices, notice{change: Change{c.config.Load().Name, from.state(), to, reason}})
	}
}

// state returns the state as the next call will find it, and what is left of the break.
func (c *circuit) state(now mono.Time) (State, time.Duration) {
	switch s := c.current().state(); {
	case s != Open, c.holding:
		return s, 0
	case now >= c.breakEnds:
		return HalfOpen, 0
	}
	return Open, c.breakEnds.Sub(now)
}
