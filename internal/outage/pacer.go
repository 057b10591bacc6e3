package outage

import (
	"time"

	"github.com/seawall/seawall/internal/mono"
)

const (
	firstWindow = 8
	// Held calls come on top of the ordinary traffic. A window that doubled with
	// each round of answers would fill the host's queue before any answer showed it.
	stepPerSuccess = 0.25

	// In a storm, the baseline grows by one part in this many with a slow answer that no queue explains.
	answersToAdjust = 32

	errorsInCongestion = 2

	// A storm is a queue at the host so long that its gateway gives up on every
	// call, while the host still does the work. It lasts until fewer calls are sent.
	errorsInAStorm = 10
	slowError      = 500 * time.Millisecond // a gateway's error that is any quicker did not wait for the host
)

// A pacer keeps a window: the number of calls that may be in flight of those
// that were held. It also notices a storm, in which new calls need a place too.
type pacer struct {
	window   float64
	inFlight int
	baseline time.Duration // what an answer takes when it has not queued

	// Calls that a gateway seems to have timed out, since the last answer that came on time.
	lateErrors int

	storm   bool
	slow    pattern   // of the calls that met slow gateway errors
	errors  int       // such errors since the last quick success
	starved int       // such errors since the last success of any speed
	quickAt mono.Time // the last quick success of a call like them
}

func (p *pacer) hasRoom() bool { return p.inFlight < int(p.window) }

// congested reports whether calls seem to be timing out in a queue. It takes less
// than a storm, because it costs only retries, and those can keep a queue going.
func (p *pacer) congested() bool { return p.storm || p.lateErrors >= errorsInCongestion }

// hopeless reports whether the host has long answered nothing but slow errors.
func (p *pacer) hopeless() bool { return p.storm && p.starved >= RunToOpen }

func (p *pacer) endStorm() { *p = pacer{window: p.window, inFlight: p.inFlight, baseline: p.baseline} }

// smallestWindow is larger in a storm, when the window carries all the traffic.
func (p *pacer) smallestWindow() float64 {
	if p.storm {
		return firstWindow / 2
	}
	return 1
}

// follow keeps the baseline at the host's unloaded time. While calls are paced it stays
// put, or it would follow a queue of their making, unless a storm's window can shrink no more.
func (p *pacer) follow(unloaded time.Duration) {
	switch {
	case !p.storm && p.inFlight == 0:
		p.baseline = unloaded
	case p.storm && p.window <= p.smallestWindow():
		p.baseline = max(p.baseline, unloaded)
	}
}

// isSlow reports whether an answer took so long that it seems to have queued.
func (p *pacer) isSlow(took time.Duration) bool {
	return took > p.baseline+p.baseline/2+50*time.Millisecond
}

// isPrompt reports whether an answer shows that the host has capacity to spare.
func (p *pacer) isPrompt(took time.Duration) bool {
	return took <= p.baseline+p.baseline/4+10*time.Millisecond
}

// isSlowError reports whether a gateway seems to have waited for the host in vain.
// Once there is a sign of a queue, or held calls may be making one, an impatient gateway counts too.
func (p *pacer) isSlowError(o Outcome, took time.Duration) bool {
	return o == GatewayFailed && p.isSlow(took) && (took >= slowError || p.congested() || p.inFlight > 0)
}

// record takes the outcome of an attempt. paced says that it had a place in the window.
func (p *pacer) record(began, now mono.Time, c *Call, o Outcome, paced bool) {
	if paced {
		p.inFlight--
	}
	t, took := &c.Traits, now.Sub(began)
	quick := o == Succeeded && !p.isSlow(took)
	// If a call like this one succeeded quickly while this one waited, it did not wait in a queue.
	queued := began >= p.quickAt
	switch {
	case p.isSlowError(o, took):
		p.slow.add(t)
		if queued {
			p.errors++
			p.starved++
		}
	case o == Succeeded && p.slow.matches(t):
		p.starved = 0
		if quick {
			p.errors, p.quickAt = 0, now
		}
	case quick:
		p.errors = 0
	}

	// So few calls make no queue, so the host itself may have become slower.
	if p.storm && paced && o == Succeeded && !p.isPrompt(took) && int(p.window) <= int(p.smallestWindow()) {
		p.baseline += p.baseline / answersToAdjust
	}

	switch {
	case p.storm && !paced: // it was sent before the storm was known, or is unlike its calls
	case quick:
		if p.isPrompt(took) {
			p.window += stepPerSuccess
		}
	// Most likely a limit further in has rejected it, and would reject the rest one after another.
	case paced && o == NoVerdict:
		p.window = max(p.window/2, p.smallestWindow())
	// By no more than it grows, or the slow answers that every host gives now and then would keep it shut.
	case o == Succeeded:
		p.window = max(p.window-stepPerSuccess, p.smallestWindow())
	// A failure shrinks it too, or quick failures would pass every held call through the same few places.
	case paced && o.Failure() && (queued || !p.storm):
		p.window = max(p.window-1, p.smallestWindow())
	}
}

// noteLateness counts the gateway errors that look like timeouts. Those come later
// than the baseline, and no answer comes much later, since the gateway would not have waited.
func (p *pacer) noteLateness(c *Call, o Outcome, took time.Duration, times *Times) {
	usual, slowest := times.Usual(), times.Slowest()
	switch late := p.baseline > 0 && took > p.baseline+p.baseline/2; {
	// A host that has become slower for good is late with everything. Unlike a full queue, it has successes between its errors.
	case o == Succeeded && !p.storm && took <= usual+usual/2:
		p.lateErrors, p.errors = 0, 0
	case o == Succeeded && !late:
		p.lateErrors = 0
	case o == GatewayFailed && late && took >= slowest-slowest/5 && !c.Retry:
		p.lateErrors++
	}
}

// beginStorm begins a storm, if the errors show one.
func (p *pacer) beginStorm() {
	if !p.storm && p.errors >= errorsInAStorm {
		p.storm, p.window = true, firstWindow
	}
}

// roomy reports whether the window has outgrown the traffic.
func (p *pacer) roomy() bool {
	return p.errors == 0 && p.window > firstWindow && p.inFlight <= int(p.window/2)
}
