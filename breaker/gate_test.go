package breaker_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/fallback"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/seawalltest"
)

// A restart is a default breaker whose host has answered, and now refuses connections.
type restart struct {
	*breaker.Breaker
	up     *seawalltest.Upstream
	rt     http.RoundTripper
	events testkit.Events

	calls   sync.WaitGroup
	mu      sync.Mutex
	results []error
}

func duringARestart(t *testing.T, name string, f func(t *testing.T, r *restart)) {
	t.Helper()
	testkit.Bubble(t, name, func(t *testing.T) {
		r := &restart{Breaker: breaker.New(breaker.Config{}), up: seawalltest.New(seawalltest.OK(""), seawalltest.Refuse())}
		r.rt = r.Wrap(r.up)
		for range 1 + outage.RefusalsToOpen {
			testkit.Get(r.rt)
		}
		require.Equal(t, breaker.Open, r.State())
		f(t, r)
	})
}

// begin makes n calls, and returns once they are held or have ended.
func (r *restart) begin(ctx context.Context, n int) {
	for range n {
		r.calls.Go(func() {
			err := testkit.Do(r.rt, testkit.Request(ctx, http.MethodGet, testkit.URL, nil)).Err
			r.mu.Lock()
			defer r.mu.Unlock()
			r.results = append(r.results, err)
		})
	}
	synctest.Wait()
}

// count waits for every call, and returns how many ended in want.
func (r *restart) count(want error) (n int) {
	r.calls.Wait()
	for _, err := range r.results {
		if errors.Is(err, want) {
			n++
		}
	}
	return n
}

func (r *restart) reasons(kind policies.Kind) map[string]int {
	counts := map[string]int{}
	for _, e := range r.events.Of(kind) {
		counts[e.To+e.Reason]++
	}
	return counts
}

func TestHeldCalls(t *testing.T) {
	duringARestart(t, "are released at a pace when the host returns", func(t *testing.T, r *restart) {
		r.begin(r.events.Context(), 30)
		assert.Equal(t, policies.Holding{Held: 30}, r.Holding())
		r.up.Script(seawalltest.OK("").After(10 * time.Millisecond))
		time.Sleep(outage.TrialEvery + 11*time.Millisecond)
		assert.Equal(t, policies.Holding{Held: 21, Window: 8}, r.Holding())
		assert.Equal(t, 30, r.count(nil))
		assert.Equal(t, breaker.Closed, r.State())
		assert.Equal(t, map[string]int{"trial": 1, "released": 29}, r.reasons(policies.Held))
		assert.Equal(t, map[string]int{"onheld calls are being released": 1, "off": 1}, r.reasons(policies.PacingChanged))
	})
	duringARestart(t, "are rejected as not sent if it stays down", func(t *testing.T, r *restart) {
		began := time.Now()
		r.begin(t.Context(), 100)
		assert.InDelta(t, 71, r.count(breaker.ErrOpen), 4, "the others were trials")
		assert.WithinRange(t, time.Now(), began.Add(outage.RideOut), began.Add(outage.RideOut+outage.TrialEvery))
		last := r.results[50]
		assert.ErrorContains(t, last, "open until a call succeeds (3 connections in a row failed)")
		assert.True(t, policies.NotSent(last))
	})
	duringARestart(t, "may leave", func(t *testing.T, r *restart) {
		ctx, cancel := context.WithCancel(r.events.Context())
		r.begin(ctx, 3)
		cancel()
		assert.Equal(t, 3, r.count(context.Canceled))
		assert.True(t, policies.NotSent(r.results[0]))
		assert.Zero(t, r.Holding())
		assert.Equal(t, map[string]int{"cancelled": 3}, r.reasons(policies.Held))
	})
	duringARestart(t, "make way for a higher priority", func(t *testing.T, r *restart) {
		r.begin(policies.WithPriority(r.events.Context(), policies.Low), outage.RoomSize)
		r.begin(t.Context(), 2)
		assert.Equal(t, map[string]int{"low": 2}, r.reasons(policies.Displaced))
		r.up.Script()
		assert.Equal(t, 2, r.count(breaker.ErrOpen))
	})
	for name, c := range map[string]struct {
		control func(*breaker.Breaker)
		state   breaker.State
		want    error
	}{
		"ForceOpen":   {(*breaker.Breaker).ForceOpen, breaker.ForcedOpen, breaker.ErrOpen},
		"ForceClosed": {(*breaker.Breaker).ForceClosed, breaker.ForcedClosed, nil},
		"Reset":       {(*breaker.Breaker).Reset, breaker.Closed, nil},
		"a threshold": {func(b *breaker.Breaker) { _ = b.Update(breaker.Config{FailureRatio: 0.5}) }, breaker.Open, breaker.ErrOpen},
	} {
		duringARestart(t, "follow "+name+" at once", func(t *testing.T, r *restart) {
			began := time.Now()
			r.begin(t.Context(), 20)
			r.up.Script()
			c.control(r.Breaker)
			assert.Equal(t, 20, r.count(c.want))
			assert.Zero(t, time.Since(began))
			assert.Equal(t, c.state, r.State())
		})
	}
	duringARestart(t, "stay through an Update that sets nothing", func(t *testing.T, r *restart) {
		r.begin(t.Context(), 5)
		require.NoError(t, r.Update(r.Config()))
		assert.Equal(t, 5, r.Holding().Held)
		r.up.Script()
		assert.Equal(t, 5, r.count(nil))
	})
	duringARestart(t, "never include one with a fallback", func(t *testing.T, r *restart) {
		got := testkit.Get(fallback.Static(http.StatusOK, "", []byte("spare")).Wrap(r.rt))
		assert.Equal(t, "spare", got.Body)
		assert.Zero(t, got.Took)
	})
}

func TestUpdateToNoSettingsFinishesTheBreakAndBeginsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New(breaker.Config{FailureCount: 1, OpenFor: time.Minute})
		rt := b.Wrap(seawalltest.New(seawalltest.Status(500)))
		testkit.Get(rt)
		require.NoError(t, b.Update(breaker.Config{}))
		assert.ErrorIs(t, testkit.Get(rt).Err, breaker.ErrOpen)
		time.Sleep(time.Minute)
		for range 3 {
			assert.Equal(t, 500, testkit.Get(rt).Status)
		}
	})
}

func TestDoIsHeldAndThenIsTheTrial(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b, errQuery := breaker.New(breaker.Config{}), errors.New("no database")
		for range outage.RunToOpen {
			assert.Equal(t, errQuery, b.Do(t.Context(), func(context.Context) error { return errQuery }))
		}
		require.Equal(t, breaker.Open, b.State())
		began := time.Now()
		assert.NoError(t, b.Do(t.Context(), func(context.Context) error { return nil }))
		assert.Equal(t, outage.TrialEvery, time.Since(began))
		assert.Equal(t, breaker.Closed, b.State())
	})
}

func TestReportedFailuresHoldEveryCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := breaker.New(breaker.Config{})
		for range outage.RunToOpen {
			b.Report(false)
		}
		assert.Equal(t, outage.TrialEvery, testkit.Get(b.Wrap(seawalltest.New())).Took)
	})
}

func TestThrottlesAreNoEvidence(t *testing.T) {
	for _, c := range []breaker.Config{{}, {OpenFor: time.Minute}} {
		b := breaker.New(c)
		rt := b.Wrap(seawalltest.New(seawalltest.Status(http.StatusTooManyRequests)))
		for range 2 * outage.RunToOpen {
			testkit.Get(rt)
		}
		assert.Equal(t, breaker.Closed, b.State())
	}
}

// A ballot is a Store that records votes, and has no fleet.
type ballot struct {
	breaker.Link
	votes int
}

func (b *ballot) Join(string, func()) breaker.Link { return b }
func (b *ballot) Opened(_, _ time.Duration)        { b.votes++ }
func (*ballot) Signal() breaker.Signal             { return breaker.Signal{} }
func (*ballot) Leave()                             {}

func TestSharedBreakerVotesOnlyWhenNothingSucceeds(t *testing.T) {
	store, up := new(ballot), seawalltest.New()
	rt := breaker.New(breaker.Config{Store: store, Key: "k"}).Wrap(up)
	for range 20 {
		up.Script(seawalltest.Status(500), seawalltest.Status(500), seawalltest.OK(""))
		for range 3 {
			testkit.Get(rt)
		}
	}
	assert.Zero(t, store.votes)
	up.Script(seawalltest.Refuse())
	for range outage.RefusalsToOpen {
		testkit.Get(rt)
	}
	assert.Equal(t, 1, store.votes)
}

func TestTimedBreakTakesNoEvidenceFromAnEarlierState(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &restart{Breaker: breaker.New(breaker.Config{OpenFor: time.Second}), up: seawalltest.New()}
		r.rt = r.Wrap(r.up)
		testkit.Get(r.rt)
		r.up.Script(seawalltest.Status(http.StatusGatewayTimeout).After(time.Minute))
		r.begin(t.Context(), 2*outage.RunToOpen)
		r.up.Script(seawalltest.Refuse())
		for range outage.RefusalsToOpen {
			testkit.Get(r.rt)
		}
		require.Equal(t, breaker.Open, r.State())

		time.Sleep(time.Second)
		r.up.Script()
		testkit.Get(r.rt)
		require.Equal(t, breaker.Closed, r.State())
		r.calls.Wait()
		assert.Equal(t, breaker.Closed, r.State(), "the calls that the outage caught say nothing of the host since")
	})
}
