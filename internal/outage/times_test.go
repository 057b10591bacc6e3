package outage

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seawall/seawall/internal/mono"
)

const ms = time.Millisecond

// answer gives times a success that took took, every gap, for length. It returns the time after the last.
func answer(times *Times, now mono.Time, took, gap, length time.Duration) mono.Time {
	for end := now.Add(length); now < end; now = now.Add(gap) {
		times.Begin(now.Add(-took))
		times.End(now.Add(-took), now, Succeeded)
	}
	return now
}

func TestUsualTimeIgnoresASpikeAndFollowsALastingChange(t *testing.T) {
	for _, gap := range []time.Duration{ms, 20 * ms, 500 * ms} {
		var times Times
		now := answer(&times, mono.Now(), 50*ms, gap, 10*time.Second)
		assert.InEpsilon(t, 50*ms, times.Usual(), 0.01)
		now = answer(&times, now, 4*time.Second, gap, 3*time.Second)
		assert.Less(t, times.Usual(), 80*ms)
		answer(&times, now, 4*time.Second, gap, time.Minute)
		assert.InEpsilon(t, 4*time.Second, times.Usual(), 0.1)
	}
}

func TestUnloadedTimeIgnoresAQueueThatBuildsUpSlowly(t *testing.T) {
	var times Times
	now := answer(&times, mono.Now(), 50*ms, 20*ms, 10*time.Second)
	now = answer(&times, now, 400*ms, 20*ms, 20*time.Second)
	assert.Greater(t, times.Usual(), 300*ms)
	assert.Less(t, times.Unloaded(), 65*ms)
	now = answer(&times, now, 400*ms, 20*ms, 3*time.Minute)
	assert.InEpsilon(t, 400*ms, times.Unloaded(), 0.01, "a lasting change")
	answer(&times, now, 50*ms, 20*ms, time.Minute)
	assert.InEpsilon(t, 50*ms, times.Unloaded(), 0.01)
}

func TestUnloadedRisesByAnswersOnAQuietHost(t *testing.T) {
	var times Times
	now := answer(&times, mono.Now(), 100*ms, time.Second, time.Minute)
	answer(&times, now, 800*ms, time.Second, 4*time.Minute)
	assert.Less(t, times.Unloaded(), 150*ms)
}

func TestSlowestIsForgottenOnlyAsNewerAnswersCome(t *testing.T) {
	var times Times
	now := answer(&times, mono.Now(), 25*time.Second, time.Second, time.Second)
	now = answer(&times, now.Add(time.Hour), 50*ms, time.Second, time.Minute)
	assert.Equal(t, 25*time.Second, times.Slowest())
	answer(&times, now, 50*ms, time.Second, time.Second)
	assert.Equal(t, 50*ms, times.Slowest())
}

func TestSilenceCountsOnlyUnderLoad(t *testing.T) {
	var times Times
	now := answer(&times, mono.Now(), 50*ms, time.Second, time.Second).Add(time.Hour)
	for range underLoad - 1 {
		times.Begin(now)
	}
	now = now.Add(time.Minute)
	assert.Zero(t, times.Silence(now), "a few long polls")

	times.Begin(now)
	times.End(now, now, Expired)
	assert.Equal(t, time.Second, times.Silence(now.Add(time.Second)))
	times.End(now, now, Failed)
	assert.Zero(t, times.Silence(now.Add(time.Second)), "any answer ends it")
}
