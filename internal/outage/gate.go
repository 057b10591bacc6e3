package outage

import (
	"cmp"
	"sync"
	"time"

	"github.com/seawall/seawall/internal/mono"
)

const (
	// RideOut is how long nobody is rejected after a host that has answered before goes down.
	RideOut = 5 * time.Second
	// lastChance is how long before it could be rejected a call that is not safe gets its turn at the trials.
	lastChance = time.Second
	// longestPacing is the longest that a call waits for a place in the window.
	longestPacing = 30 * time.Second
	// fewCallers is the most held calls that are taken for the workers of one job.
	fewCallers = 16
)

// A Gate is the breaker that has no threshold. It opens when nothing succeeds,
// holds the calls that are like the failed ones while trials find out whether
// the host is back, and then lets them go at the host's pace.
//
// Its methods are called under the lock that NewGate was given. It is large, so
// its owner makes it at the first failure and drops it when it is Calm.
type Gate struct {
	lock  sync.Locker
	times *Times

	evidence evidence
	room     room
	pacer    pacer
	backlog  backlog
	flap     flap
	badSpell bool          // the host seems to be down, and the gate stays closed because it flaps
	latest   time.Duration // what the latest success or slow gateway error took
	// The held calls numbered up to this one arrived before a trial that has
	// failed. A plain client would have lost them too.
	doomed uint64
	// When the gate opened, until a call that began after that succeeds. Earlier calls
	// close it too, but a host that is shutting down still finishes those.
	wentDown mono.Time

	outage outage
}

// An outage is the state of an open Gate.
type outage struct {
	reason      string // "" while the gate is closed
	rideOutEnds mono.Time
	safeTrials  bool // safe calls have been trials, perhaps in the place of others

	slowestFailure time.Duration
	quietSince     mono.Time // when the first trial since the last failure began, or 0
	lastFailure    Outcome
}

// quiet reports whether the trials have outlasted the failures.
func (o *outage) quiet(now mono.Time) bool {
	return o.quietSince != 0 && now.Sub(o.quietSince) >= shortestGap+2*o.slowestFailure
}

// NewGate returns a closed gate for the host that times describes.
func NewGate(lock sync.Locker, times *Times) *Gate {
	g := &Gate{lock: lock, times: times}
	g.room.tick = g.tick
	return g
}

// Record takes the outcome of an attempt that was sent at began, after Times.End
// has. For one that was sent before the gate existed, pass is the zero Pass.
func (g *Gate) Record(began, now mono.Time, c *Call, pass Pass, o Outcome) {
	took := now.Sub(began)
	g.pacer.follow(g.times.Unloaded())
	g.pacer.noteLateness(c, o, took, g.times)
	g.backlog.record(began, now, o, g.times.Usual())
	g.pacer.record(began, now, c, o, pass.Decision == SendPaced)
	if slow := g.pacer.isSlowError(o, took); slow || o == Succeeded {
		g.latest = took
		if slow && g.pacer.storm {
			o = NoVerdict // the host is up, and pacing is the cure
		}
	}
	g.evidence.record(began, c, o, g.times)
	if o == Succeeded {
		if began >= g.wentDown {
			g.wentDown = 0
		}
		g.flap.succeeded(now, g.room.empty() && g.pacer.inFlight == 0)
	} else if o.Failure() && pass.Decision == SendPaced {
		g.flap.heldCallFailed(now)
	}

	switch {
	case o == Succeeded && g.IsOpen():
		window := firstWindow
		if pass.Decision == SendTrial { // the calls that came during it are those that a plain client would have in flight
			window = max(window, int(min(g.room.arrivals-pass.arrivals, RoomSize)))
		}
		if g.wentDown != 0 {
			window = 1
		} else {
			g.flap.returning, g.flap.failed = !g.room.empty(), 0
		}
		g.close(now, window, took)
	case o.Failure():
		g.outage.quietSince, g.outage.lastFailure = 0, o
		g.outage.slowestFailure = max(g.outage.slowestFailure, took)
		// A trial that ran out of its own time says nothing of calls that have more.
		if pass.Decision == SendTrial && o != Expired && g.IsOpen() {
			// The calls that were cut off as the host went down are soon forgotten.
			g.outage.slowestFailure = max(g.outage.slowestFailure/2, took)
			g.doomed = max(g.doomed, pass.arrivals)
			g.sweep(now)
		}
	case o == Succeeded:
		g.outage.slowestFailure = 0
	}
	g.review(now)
	g.release()
}

// Weigh is Record for an owner that holds no calls, and wants only the evidence.
// It returns why the host is to be taken for down, or "".
func (g *Gate) Weigh(began, now mono.Time, c *Call, o Outcome) string {
	g.evidence.record(began, c, o, g.times)
	return g.evidence.down(now, g.times)
}

// Advice says whether c, whose failure has just been recorded, is worth sending again.
func (g *Gate) Advice(now mono.Time, c *Call, o Outcome) Advice {
	switch {
	case !g.IsOpen() && g.congested(c, o):
		return Congested
	case !g.IsOpen():
		return NoAdvice
	case g.RidingOut(now) && !c.Fallback:
		return WaitForHost
	}
	return GiveUp
}

// congested reports whether a retry of c would take the place of another call.
func (g *Gate) congested(c *Call, o Outcome) bool {
	if o == GatewayFailed && g.pacer.congested() {
		return true
	}
	// A refused call has cost the host nothing, and a lone one has nobody to delay. A call
	// that has had a retry may go on: in a burst, its queue is the other retries, and soon drains.
	return g.backlog.queued() && o != Refused && g.times.Awaiting() > 0 && !c.Retry
}

// review opens the gate, and begins or ends a storm, as the outcomes so far call for.
func (g *Gate) review(now mono.Time) {
	if g.IsOpen() {
		return
	}
	reason := g.evidence.down(now, g.times)
	if g.badSpell = reason != "" && g.flap.excuses(now); g.badSpell {
		g.doomed = 0 // the trials that failed said nothing of the calls between them
	} else if reason != "" {
		g.open(now, reason)
		return
	}
	g.pacer.beginStorm()
	if g.pacer.storm && g.room.empty() && g.pacer.roomy() {
		g.pacer.endStorm()
	}
}

// open opens the gate for the calls that are like those that have failed.
func (g *Gate) open(now mono.Time, reason string) {
	g.outage.reason, g.wentDown = reason, cmp.Or(g.wentDown, now)
	if g.times.HasAnswered() {
		g.outage.rideOutEnds = now.Add(RideOut)
	}
	g.latest = 0
	g.pacer.endStorm()
	g.room.nextTrial = now.Add(TrialEvery)
}

func (g *Gate) close(now mono.Time, window int, firstAnswer time.Duration) {
	g.outage, g.evidence = outage{}, evidence{meanRun: g.evidence.meanRun}
	// A host that comes back slower than it was is not overloaded.
	g.pacer = pacer{window: float64(window), inFlight: g.pacer.inFlight, baseline: max(g.times.Usual(), firstAnswer)}
	g.sweep(now)
	g.release()
}

// IsOpen reports whether the host is taken to be down.
func (g *Gate) IsOpen() bool { return g.outage.reason != "" }

// Reason returns why the gate is open, or "".
func (g *Gate) Reason() string { return g.outage.reason }

// RidingOut reports whether the gate is open for what may be only a restart.
func (g *Gate) RidingOut(now mono.Time) bool { return now < g.outage.rideOutEnds }

// InStorm reports whether calls are paced because of slow gateway errors.
func (g *Gate) InStorm() bool { return g.pacer.storm }

// Held returns the number of calls in the room.
func (g *Gate) Held() int { return g.room.queue.Len() }

// Window returns how many paced calls may be in flight, or 0 if calls are not being paced.
func (g *Gate) Window() int {
	if g.IsOpen() || (!g.pacer.storm && g.room.empty()) {
		return 0
	}
	return int(g.pacer.window)
}

// Calm reports whether the gate knows nothing that a new one would not.
func (g *Gate) Calm() bool {
	return !g.IsOpen() && g.evidence.calm() && g.room.empty() && !g.pacer.storm && g.pacer.inFlight == 0 &&
		g.flap.until == 0 && g.backlog.late == 0
}
