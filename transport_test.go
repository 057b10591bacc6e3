package seawall_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/fallback"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/retry"
	"github.com/seawall/seawall/seawalltest"
	"github.com/seawall/seawall/timeout"
	"github.com/seawall/seawall/wrap"
)

func TestStandardDefaults(t *testing.T) {
	testkit.Bubble(t, "negative timeouts are off", func(t *testing.T) {
		patient := seawall.Standard(seawall.StandardConfig{Timeout: -1, AttemptTimeout: -1})
		assert.Equal(t, "late", testkit.Get(patient.Wrap(seawalltest.New(seawalltest.OK("late").After(time.Hour)))).Body)
	})
	testkit.Bubble(t, "one host's outage spares the others", func(t *testing.T) {
		var opened []string
		up := seawalltest.New(seawalltest.Status(500))
		rt := seawall.NewTransport(up, seawall.Standard(seawall.StandardConfig{
			Breaker: breaker.Config{OnStateChange: func(c breaker.Change) { opened = append(opened, c.Name) }},
		}))
		for range 50 {
			testkit.GetURL(rt, "http://sick.test")
		}
		assert.Equal(t, []string{"sick.test"}, opened)
		up.Script()
		assert.NoError(t, testkit.GetURL(rt, "http://well.test").Err)
	})
	testkit.Bubble(t, "given policies replace it", func(t *testing.T) {
		up := seawalltest.New(seawalltest.Status(500))
		testkit.Get(seawall.NewTransport(up, timeout.After(time.Second)))
		assert.Equal(t, 1, up.Count())
	})
	assert.Panics(t, func() { seawall.Standard(seawall.StandardConfig{Breaker: breaker.Config{FailureRatio: 2}}) })
}

func TestSideCallHasItsOwnRecord(t *testing.T) {
	tokens := seawalltest.New(seawalltest.Status(500), seawalltest.OK("token"))
	authorise := policies.Func(func(next http.RoundTripper) http.RoundTripper {
		return testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			testkit.Do(seawall.NewTransport(tokens, retry.Immediately(1)), testkit.Request(req.Context(), http.MethodGet, testkit.URL, nil))
			return next.RoundTrip(req)
		})
	})
	up := seawalltest.New(seawalltest.Status(500), seawalltest.OK(""))
	testkit.Get(seawall.NewTransport(up, retry.Immediately(1), authorise))
	assert.Equal(t, 2, up.Requests()[1].Attempt)
	assert.Equal(t, 1, tokens.Requests()[2].Attempt)
}

func TestEventsTellTheStoryOfACall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt := seawall.NewTransport(seawalltest.New(seawalltest.Status(503), seawalltest.Hang()),
			fallback.Static(200, "", nil), retry.WaitAndRetry(time.Second, time.Second),
			breaker.New(breaker.Config{FailureCount: 2}), timeout.After(time.Second))
		rt.Name = "ratings"
		var ofTransport, ofRequest testkit.Events
		rt.Observe(&ofTransport)
		testkit.Do(rt, testkit.Request(policies.WithResource(ofRequest.Context(), "list"), http.MethodGet, testkit.URL, nil))

		var story []string
		for _, e := range ofTransport.Of() {
			assert.Equal(t, []string{"ratings", "upstream.test", "list"}, []string{e.Client, e.Host, e.Resource})
			story = append(story, strings.Join(strings.Fields(fmt.Sprintln(e.Attempt, e.Kind, e.Policy, e.Outcome, e.To, e.Status, e.Duration+e.Wait)), " "))
		}
		assert.Equal(t, []string{
			"1 attempt failure 503 0s", "1 retry retry 503 1s",
			"2 timeout timeout 0 1s", "2 attempt failure 0 1s", "2 state-change breaker open 0 0s", "2 retry retry 0 1s",
			"3 rejection breaker rejected 0 4s", "3 retry-declined retry 0 0s", "1 fallback fallback 0 0s", "3 call success 200 3s",
		}, story)
		assert.Equal(t, ofTransport.Of(), ofRequest.Of())
	})
}

func TestBrokenBodyIsAnEvent(t *testing.T) {
	var events testkit.Events
	rt := seawall.NewTransport(seawalltest.New(seawalltest.OK("partial").BreakAfter(2)))
	testkit.Do(rt, testkit.Request(events.Context(), http.MethodGet, testkit.URL, nil))
	require.Len(t, events.Of(policies.BodyBroke), 1)
	assert.ErrorIs(t, events.Of(policies.BodyBroke)[0].Err, io.ErrUnexpectedEOF)
}

func TestEveryClientOfASharedBreakerHearsOfItsChangesOnce(t *testing.T) {
	shared := breaker.New(breaker.Config{FailureCount: 1})
	var events testkit.Events
	var last *seawall.Transport
	for name, p := range map[string]policies.Policy{"a": shared, "b": wrap.Chain(shared)} {
		last = seawall.NewTransport(seawalltest.New(seawalltest.Status(500)), p)
		last.Name = name
		last.Observe(&events)
	}
	testkit.Get(last)
	shared.Reset()
	var heard []string
	for _, e := range events.Of(policies.StateChanged) {
		heard = append(heard, e.Client+" "+e.To)
	}
	assert.ElementsMatch(t, []string{"a open", "b open", "a closed", "b closed"}, heard)
}

func TestObserversPanicDoesNotBreakTheCall(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	var logged bytes.Buffer
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))

	var events testkit.Events
	rt := seawall.NewTransport(seawalltest.New(seawalltest.OK("fine")))
	rt.Observe(policies.ObserverFunc(func(context.Context, policies.Event) { panic("boom") }))
	rt.Observe(&events)
	assert.Equal(t, "fine", testkit.Get(rt).Body)
	assert.Len(t, events.Of(), 2)
	assert.Contains(t, logged.String(), "boom")
}

// reusable answers every request with the same response, so that it allocates nothing.
type reusable struct {
	resp http.Response
	strings.Reader
}

func (r *reusable) Close() error { return nil }

func (r *reusable) RoundTrip(req *http.Request) (*http.Response, error) {
	r.Reset("content")
	r.resp = http.Response{StatusCode: http.StatusOK, ContentLength: 7, Body: r, Request: req}
	return &r.resp, nil
}

func TestAllocationsOfASuccessfulGet(t *testing.T) {
	allocations := func(ctx context.Context, observed bool, ps ...policies.Policy) int {
		rt := seawall.NewTransport(new(reusable), ps...)
		if observed {
			rt.Observe(policies.ObserverFunc(func(context.Context, policies.Event) {}))
		}
		req, buffer := testkit.Request(ctx, http.MethodGet, testkit.URL, nil), make([]byte, 16)
		return int(testing.AllocsPerRun(100, func() {
			resp, err := rt.RoundTrip(req)
			for err == nil {
				_, err = resp.Body.Read(buffer)
			}
			resp.Body.Close()
		}))
	}
	bg := context.Background()
	assert.Equal(t, 1, allocations(bg, false, retry.New(retry.Config{})), "retry")
	assert.Equal(t, 2, allocations(bg, false, breaker.New(breaker.Config{})), "breaker")
	assert.Equal(t, 3, allocations(bg, false), "Standard")
	assert.Equal(t, 3, allocations(bg, true), "Standard, observed")
	assert.Equal(t, 3, allocations(t.Context(), false), "Standard, with a context that can be cancelled")
}

func TestObservingAFailedCallAddsAtMostTwoAllocations(t *testing.T) {
	broken := testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) { return nil, io.ErrUnexpectedEOF })
	rt, req := seawall.NewTransport(broken, wrap.Chain()), testkit.Request(context.Background(), http.MethodGet, testkit.URL, nil)
	fail := func() { _, _ = rt.RoundTrip(req) }
	unobserved := testing.AllocsPerRun(100, fail)
	rt.Observe(policies.ObserverFunc(func(context.Context, policies.Event) {}))
	assert.LessOrEqual(t, testing.AllocsPerRun(100, fail)-unobserved, 2.0)
}
