package defaults_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seawall/seawall/internal/sim"
)

// A busyHost queues its calls, and finishes the work of those that have been given up on.
type busyHost struct {
	workers  int
	usual    time.Duration
	load     float64 // as a share of its capacity
	patience int     // in answer times
	gateway  bool    // gives up on a call, as opposed to the caller
	trouble  string
}

func (h busyHost) scenario() sim.Scenario {
	rate, patience := h.load*float64(h.workers)/h.usual.Seconds(), time.Duration(h.patience)*h.usual
	length := time.Duration(2000 / rate * float64(second))
	s := sim.Scenario{Name: fmt.Sprint(h), Rate: rate, Usual: h.usual, Length: length, From: length / 4, Serve: sim.Queues(h.workers, patience)}
	if !h.gateway {
		s.Serve, s.Deadline = sim.Queues(h.workers, time.Hour), patience
	}
	switch queues := s.Serve; h.trouble {
	case "restart":
		s.For, s.Serve = 3*second, restartThen(queues)
	case "spike":
		s.For, s.Surge = min(3*second, length/10), 2
	case "flaky":
		s.Serve = func(a *sim.Attempt) sim.Reply {
			reply := queues(a)
			if a.Luck < 0.1 && reply.Status == http.StatusOK {
				reply.Status = http.StatusInternalServerError
			}
			return reply
		}
	}
	return s
}

func busyHosts() (all []busyHost) {
	for _, h := range []busyHost{{workers: 1, usual: 100 * ms}, {workers: 4, usual: 400 * ms}, {workers: 10, usual: 50 * ms}, {workers: 30, usual: second}} {
		for _, h.load = range []float64{0.8, 0.95, 1, 1.2} {
			for _, h.patience = range []int{3, 8, 30} {
				for _, h.gateway = range []bool{true, false} {
					for _, h.trouble = range []string{"none", "restart", "spike", "flaky"} {
						all = append(all, h)
					}
				}
			}
		}
	}
	return all
}

// Their queues build up slowly. Taken for a restart, the timeouts would be retried until nothing got through.
func TestASlowlyGrowingQueueIsPaced(t *testing.T) {
	if sampleOnly {
		t.Skip("run without -race")
	}
	for _, h := range []busyHost{
		{workers: 4, usual: 400 * ms, load: 0.95, patience: 3, gateway: true, trouble: "spike"},
		{workers: 10, usual: 50 * ms, load: 0.95, patience: 3, gateway: true, trouble: "flaky"},
	} {
		holdToTarget(t, h.scenario(), 0)
	}
}

// Each retry would lengthen a queue that is on its way to the callers' deadline.
func TestFailuresAreNotRetriedWhileEveryAnswerQueues(t *testing.T) {
	s := busyHost{workers: 10, usual: 50 * ms, load: 1.2, patience: 30, trouble: "flaky"}.scenario()
	assert.Less(t, sim.Run(t, s, 0, onDefaults).Load(), 1.015)
}

func TestLateAnswersThatShowNoStandingQueueAreRetried(t *testing.T) {
	queues := sim.Queues(10, time.Hour)
	for _, s := range []sim.Scenario{
		{Name: "a burst", Rate: 1, Length: second, Burst: 200, Serve: queues},
		{Name: "a lone caller", Workers: 1, Records: 200, From: 3 * second, Serve: sim.During(sim.Takes(200 * ms))},
		{Name: "a slow route", Rate: 100, Length: 5 * second, Shape: sim.OneRoute(0.9), Serve: sim.Affected(sim.Takes(second))},
	} {
		serve := s.Serve
		s.Serve = func(a *sim.Attempt) sim.Reply {
			reply := serve(a)
			if a.Luck < 0.2 {
				reply.Status = http.StatusInternalServerError
			}
			return reply
		}
		assert.Greater(t, sim.Run(t, s, 0, onDefaults).Success(), 0.99, s.Name)
	}
}

func TestPacingEndsOnAHostThatComesBackSlower(t *testing.T) {
	got := sim.Run(t, sim.Scenario{Rate: 50, Usual: 100 * ms, From: 10 * second, For: 4 * second, Serve: func(a *sim.Attempt) sim.Reply {
		switch {
		case a.Troubled:
			return sim.Answer(2*second, http.StatusGatewayTimeout)
		case a.At > 10*second:
			a.Work *= 3
		}
		return a.OK()
	}}, 0, onDefaults)
	assert.False(t, slices.ContainsFunc(got.Calls, func(c sim.Call) bool { return c.Began > 45*second && c.Took > 400*ms }))
}

// The defaults are known to fall short on some of these hosts. This gives the manual its figures, and bounds the sum.
func TestHostsAtCapacity(t *testing.T) {
	if !*whole {
		t.Skip("run with -whole")
	}
	var gains []float64
	var gained, lost float64
	misses := 0
	for i, h := range busyHosts() {
		for round := range *seeds {
			s, seed := h.scenario(), 1000*round+uint64(i)
			gain := sim.Run(t, s, seed, onDefaults).Success() - sim.Run(t, s, seed, sim.Plain).Success()
			if gains, gained = append(gains, gain), gained+gain; gain < -sim.Tolerance {
				misses, lost = misses+1, lost-gain
				t.Logf("%s, seed %d: %.1f points", s.Name, seed, 100*gain)
			}
		}
	}
	runs := float64(len(gains))
	t.Logf("%.1f points above plain on average; %d of %.0f runs fall short, by %.1f on average and %.1f at worst",
		100*gained/runs, misses, runs, 100*lost/float64(max(misses, 1)), -100*slices.Min(gains))
	assert.Less(t, lost/runs, 0.015)
}
