package defaults_test

import (
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/fallback"
	"github.com/seawall/seawall/internal/sim"
	"github.com/seawall/seawall/policies"
)

// reads marks the GETs affected.
func reads(c *sim.Call, _ *rand.Rand) { c.Affected = c.Method == http.MethodGet }

// partlyReturns fails every call during the trouble, and the affected ones ever after.
func partlyReturns(fault sim.Reply) func(*sim.Attempt) sim.Reply {
	return func(a *sim.Attempt) sim.Reply {
		if a.Troubled || (a.Call.Affected && a.At >= second) {
			return fault
		}
		return a.OK()
	}
}

// reportsFirst is the defaults, for a caller whose reports are urgent.
func reportsFirst(base http.RoundTripper) http.RoundTripper {
	next := onDefaults(base)
	return roundTrip(func(req *http.Request) (*http.Response, error) {
		if strings.HasPrefix(req.URL.Path, "/v1/reports/") {
			req = req.WithContext(policies.WithPriority(req.Context(), policies.High))
		}
		return next.RoundTrip(req)
	})
}

// itemsFallBack is a default breaker, shared by calls with a fallback and by the reports, which have none.
func itemsFallBack(base http.RoundTripper) http.RoundTripper {
	shared := breaker.New(breaker.Config{})
	reports := seawall.NewTransport(base, shared)
	items := seawall.NewTransport(base, fallback.Static(http.StatusNonAuthoritativeInfo, "", nil), shared)
	return roundTrip(func(req *http.Request) (*http.Response, error) {
		if strings.HasPrefix(req.URL.Path, "/v1/reports/") {
			return reports.RoundTrip(req)
		}
		return items.RoundTrip(req)
	})
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// The calls that still fail must not take every trial, or the others would be cut off for good.
func TestTrialsFindThePartOfAHostThatWorks(t *testing.T) {
	unavailable := partlyReturns(sim.Quick(http.StatusServiceUnavailable))
	for _, c := range []struct {
		sim.Scenario
		client sim.Client
	}{
		{sim.Scenario{Name: "writes, after a restart", For: second, Posts: 0.5, Shape: reads, Serve: unavailable}, onDefaults},
		{sim.Scenario{Name: "writes, after an outage", For: 7 * second, Posts: 0.5, Shape: reads, Serve: unavailable}, onDefaults},
		{sim.Scenario{Name: "writes with deadlines", For: second, Posts: 0.5, Deadline: 2 * second, Shape: reads, Serve: unavailable}, onDefaults},
		{sim.Scenario{Name: "a quiet route", For: 7 * second, Shape: sim.OneRoute(0.95), Serve: unavailable}, onDefaults},
		{sim.Scenario{Name: "calls of lower priority", For: 7 * second, Shape: sim.OneRoute(0.5), Serve: unavailable}, reportsFirst},
		{sim.Scenario{Name: "calls of lower priority, in a storm", For: 4 * second, Length: 20 * second, Deadline: 5 * second,
			Shape: sim.OneRoute(0.5), Serve: partlyReturns(sim.Answer(second, http.StatusGatewayTimeout))}, reportsFirst},
		{sim.Scenario{Name: "calls with a fallback", For: 2 * second, Shape: sim.OneRoute(0.8), Serve: unavailable}, itemsFallBack},
		{sim.Scenario{Name: "writes, while reads hang", For: 12 * second, Rate: 250, Posts: 0.1, Shape: reads, Serve: partlyReturns(sim.Hang())}, onDefaults},
	} {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			c.From, c.Length, c.Rate = second, max(c.Length, c.For+7*second), max(c.Rate, 100)
			got := sim.Run(t, c.Scenario, 0, c.client)
			served := got.SuccessOf(func(call *sim.Call) bool { return !call.Affected && call.Began > c.From+c.For+500*ms })
			assert.Zero(t, 1-served, got.String())
			assert.Zero(t, got.Doubled())
		})
	}
}

// A write that is sent as a trial and gets a 502 cannot be sent again.
func TestNoHeldWriteIsSpentOnATrialWithinTheRideOut(t *testing.T) {
	got := sim.Run(t, sim.Scenario{
		Length: 7 * second, From: second, For: 4900 * ms, Posts: 0.5, Serve: sim.During(sim.Always(sim.Quick(http.StatusBadGateway))),
	}, 0, onDefaults)
	assert.Zero(t, 1-got.SuccessOf(func(c *sim.Call) bool { return c.Began > 1500*ms }), got.String())
}

// Trials that hang or are throttled never fail, so it cannot be left to them to end the wait.
func TestHeldRetriesGetTheirLastResponseWhenTrialsBringNoVerdict(t *testing.T) {
	for name, c := range map[string]struct {
		then     sim.Reply
		deadline time.Duration
	}{
		"throttled":        {then: sim.Quick(http.StatusTooManyRequests)},
		"hung, a deadline": {then: sim.Hang(), deadline: 2 * second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := sim.Run(t, sim.Scenario{
				Length: 8 * second, From: second, Rate: 100, Deadline: c.deadline,
				Serve: sim.During(func(a *sim.Attempt) sim.Reply {
					if a.At < 1700*ms {
						return sim.Quick(http.StatusServiceUnavailable)
					}
					return c.then
				}),
			}, 0, onDefaults)
			assert.Less(t, got.Quantile(1), 15*second)
			lost := 0
			for _, call := range got.Calls {
				if call.Attempts > 0 && call.Err != nil && strings.Contains(call.Err.Error(), "holding") {
					lost++
				}
			}
			assert.Zero(t, lost, "calls that had a response, and ran out of time while held")
		})
	}
}
