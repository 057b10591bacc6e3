package outage

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/mono"
)

const (
	firstSamples  = 16                    // successes that are simply averaged
	sampleEvery   = 50 * time.Millisecond // after those, so that a busy host is learnt no faster than a quiet one
	doublingTime  = 5 * time.Second       // the usual time changes no faster than this
	unloadedRise  = time.Minute           // the unloaded time doubles no faster than this
	samplesToRise = 500                   // nor in fewer samples than this, since a quiet host's queue takes many minutes to build
	recentPeriod  = time.Minute           // the slowest answer is remembered for one to two of these

	// A host is under load once this many calls have begun since its last answer.
	underLoad = 8
)

// Times is what has been seen of a host's speed. The zero value has seen
// nothing. It takes no lock: a sample that is lost to a race does no harm.
type Times struct {
	loadedAt atomic.Int64 // when unanswered last reached underLoad

	usual     atomic.Int64
	sampledAt atomic.Int64
	samples   atomic.Int32
	unloaded  atomic.Uint32 // the bits of a float32, which fit in the gap that samples leaves

	slowest, slowestBefore atomic.Int64 // in this period and in the last that had an answer
	periodEnds             atomic.Int64 // 0 until the first answer

	awaiting   atomic.Int32
	unanswered atomic.Int32 // calls begun since the last answer
}

// Begin notes that a call has been sent. End must follow.
func (t *Times) Begin(now mono.Time) {
	t.awaiting.Add(1)
	if t.unanswered.Add(1) == underLoad {
		t.loadedAt.Store(int64(now))
	}
}

// End notes how a call that was sent at began has ended.
func (t *Times) End(began, now mono.Time, o Outcome) {
	if t.awaiting.Add(-1) == 0 || o.answered() {
		t.unanswered.Store(0)
	}
	if o.answered() {
		t.noteSlowest(now, now.Sub(began))
	}
	if o == Succeeded {
		t.learnUsual(now, now.Sub(began))
	}
}

func (t *Times) noteSlowest(now mono.Time, took time.Duration) {
	if ends := t.periodEnds.Load(); int64(now) >= ends && t.periodEnds.CompareAndSwap(ends, int64(now.Add(recentPeriod))) {
		t.slowestBefore.Store(t.slowest.Swap(0))
	}
	for slowest := t.slowest.Load(); int64(took) > slowest && !t.slowest.CompareAndSwap(slowest, int64(took)); {
		slowest = t.slowest.Load()
	}
}

// learnUsual keeps a geometric mean. It moves slowly, so that the slow answers
// of an overloaded host still look slow, and a rare slow route hardly counts.
func (t *Times) learnUsual(now mono.Time, took time.Duration) {
	last, samples := t.sampledAt.Load(), t.samples.Load()
	elapsed := now.Sub(mono.Time(last))
	if (samples >= firstSamples && elapsed < sampleEvery) || !t.sampledAt.CompareAndSwap(last, int64(now)) {
		return
	}
	sample, usual := float64(max(took, time.Millisecond)), float64(t.usual.Load())
	switch {
	case usual == 0:
		usual = sample
	case samples < firstSamples:
		usual *= math.Pow(sample/usual, 1/float64(samples+1))
	default:
		usual *= math.Pow(min(max(sample/usual, 0.5), 2), min(elapsed.Seconds()/doublingTime.Seconds(), 0.25))
	}
	unloaded := usual
	if samples >= firstSamples {
		unloaded = min(usual, float64(t.Unloaded())*math.Exp2(min(elapsed.Seconds()/unloadedRise.Seconds(), 1.0/samplesToRise)))
	}
	t.usual.Store(int64(usual))
	t.unloaded.Store(math.Float32bits(float32(unloaded)))
	t.samples.Store(min(samples+1, firstSamples))
}

// Usual returns the typical time of a success, or 0 if there has been none.
func (t *Times) Usual() time.Duration { return time.Duration(t.usual.Load()) }

// Unloaded returns the lowest that Usual has lately been. A queue that builds up
// slowly takes Usual with it, and only beside this do its answers still look slow.
func (t *Times) Unloaded() time.Duration {
	return time.Duration(math.Float32frombits(t.unloaded.Load()))
}

// Slowest returns the time of the slowest recent answer, whatever its status.
func (t *Times) Slowest() time.Duration {
	return time.Duration(max(t.slowest.Load(), t.slowestBefore.Load()))
}

// HasAnswered reports whether the host has ever answered.
func (t *Times) HasAnswered() bool { return t.periodEnds.Load() != 0 }

// Awaiting returns the number of calls that have been sent and have not ended.
func (t *Times) Awaiting() int { return int(t.awaiting.Load()) }

// Silence returns how long the host has been under load without answering
// anything. A host that is idle, or has only a few slow calls, is not silent.
func (t *Times) Silence(now mono.Time) time.Duration {
	if t.unanswered.Load() < underLoad {
		return 0
	}
	return now.Sub(mono.Time(t.loadedAt.Load()))
}
