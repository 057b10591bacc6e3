package rules

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/bulkhead"
	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/clientfactory"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/retry"
	"github.com/seawall/seawall/seawalltest"
	"github.com/seawall/seawall/timeout"
	"github.com/seawall/seawall/wrap"
)

func serving(serve call.Serve) policies.Policy {
	return policies.Func(func(next http.RoundTripper) http.RoundTripper { return call.Wrap(next, serve) })
}

func underBackstop(limit call.Limit) call.Serve {
	return func(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
		return a.SendWithBackstop(&limit, next)
	}
}

func TestABackstopEndsAPolicyThatPollsItsAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		polling := serving(func(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
			for range 100 {
				if err := a.Err(); err != nil {
					return nil, err
				}
				time.Sleep(7 * time.Second)
			}
			return a.Send(next)
		})
		r := testkit.Get(seawall.NewTransport(seawalltest.New(seawalltest.OK("")), seawall.Standard(seawall.StandardConfig{}), polling))
		require.ErrorIs(t, r.Err, timeout.ErrTimeout)
		assert.Equal(t, 5*time.Minute+time.Second, r.Took)
	})
}

func TestABackstopAbandonsALayerThatIgnoresItsContext(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		deaf := testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) {
			time.Sleep(time.Minute)
			return nil, io.EOF
		})
		r := testkit.Get(stack(deaf, serving(underBackstop(call.Limit{Headers: time.Second, Abandon: true}))))
		assert.ErrorIs(t, r.Err, timeout.ErrTimeout)
		assert.Equal(t, time.Second, r.Took)
		time.Sleep(time.Minute)
	})
}

func TestABackstopEndsTheWorkOfDo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := call.Do(bg, underBackstop(call.Limit{Headers: time.Second}), func(ctx context.Context) error {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(time.Minute):
				return nil
			}
		})
		assert.ErrorIs(t, err, timeout.ErrTimeout)
	})
}

func TestABackupCountsOnlyInTheRunThatSentIt(t *testing.T) {
	for name, between := range map[string]policies.Policy{"sharing a limit": timeout.After(time.Hour), "on its own": retry.Immediately(0)} {
		testkit.Bubble(t, name, func(t *testing.T) {
			down := seawalltest.Status(http.StatusServiceUnavailable)
			up := seawalltest.New(down.After(1500*ms), down)
			inner := retry.New(retry.Config{MaxAttempts: 3, Budget: -1, BackupAfter: time.Second})
			var events testkit.Events
			testkit.Do(seawall.NewTransport(up, retry.Immediately(1), between, inner), get(events.Context()))
			assert.Len(t, events.Of(policies.BackupSent), 1)
			assert.Equal(t, 6, up.Count())
		})
	}
}

// A pausedBody is a handler's r.Body whose visitor has paused: Close does not end a Read.
type pausedBody struct{}

func (pausedBody) Close() error { return nil }

func (pausedBody) Read([]byte) (int, error) {
	time.Sleep(time.Hour)
	return 0, io.EOF
}

// duplex answers while it reads the upload, and then stalls until its body is closed, as HTTP/2 does.
func duplex(req *http.Request) (*http.Response, error) {
	go func() { _, _ = io.Copy(io.Discard, req.Body) }()
	body, _ := io.Pipe()
	return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: body}, nil
}

func TestAStreamThatIsCutOffBehindMiddlewareIsReportedAsBroken(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		passing := policies.Func(func(next http.RoundTripper) http.RoundTripper { return testkit.RoundTripFunc(next.RoundTrip) })
		for range 20 { // the two sides of the middleware hear of the timeout in either order
			b := touchy()
			rt := stack(testkit.RoundTripFunc(duplex), b, timeout.After(time.Second), passing, retry.Immediately(0))
			r := testkit.Do(rt, testkit.Request(bg, http.MethodPost, testkit.URL, pausedBody{}))
			assert.ErrorIs(t, r.Err, timeout.ErrTimeout)
			assert.Equal(t, breaker.Open, b.State())
		}
		time.Sleep(time.Hour)
	})
}

// A slowToTell is a context that tells those derived from it of its end a second
// late. A standard context does so a moment late, on a goroutine.
type slowToTell struct{ context.Context }

func (slowToTell) Value(any) any { return nil }

func (c slowToTell) AfterFunc(f func()) func() bool {
	return context.AfterFunc(c.Context, func() {
		time.Sleep(time.Second)
		f()
	})
}

func TestAnAlarmThatRingsAsTheCallerLeavesDoesNotDeadlock(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		ctx, cancel := context.WithCancel(bg)
		time.AfterFunc(1500*ms, cancel)
		rt := stack(testkit.RoundTripFunc(duplex), timeout.After(time.Minute), wrappingBodies, timeout.After(2*time.Second))
		r := testkit.Do(rt, testkit.Request(slowToTell{ctx}, http.MethodPost, testkit.URL, pausedBody{}))
		assert.Error(t, r.Err)
		assert.NotErrorIs(t, r.Err, timeout.ErrTimeout)
		assert.Equal(t, 2*time.Second, r.Took)
		time.Sleep(time.Hour)
	})
}

// A backup that comes straight from a limit shares its context. That must never show.
func TestABackupEndsTheSameWhetherOrNotItSharesItsLimit(t *testing.T) {
	const text = "0123456789"
	whole := seawalltest.OK(text).Header("ETag", `"v"`)
	answers := []seawalltest.Answer{
		whole, whole.StallAfter(4), whole.BreakAfter(4), seawalltest.OK(""),
		seawalltest.Status(http.StatusServiceUnavailable).Body("down"), seawalltest.Reset(), seawalltest.Hang(),
	}
	rest := seawalltest.Status(http.StatusPartialContent).Body(text[4:]).Header("ETag", `"v"`).Header("Content-Range", "bytes 4-9/10")
	play := func(between policies.Policy, first, second seawalltest.Answer) (summary string) {
		synctest.Test(t, func(t *testing.T) {
			up := seawalltest.Func(func(_ int, req *http.Request) seawalltest.Answer {
				if req.Header.Get("Range") != "" {
					return rest
				}
				return []seawalltest.Answer{first, second, whole}[min(policies.Attempt(req.Context()), 3)-1]
			})
			var events testkit.Events
			slots := bulkhead.New(bulkhead.Config{MaxConcurrent: 2})
			r := testkit.Do(seawall.NewTransport(up,
				timeout.New(timeout.Config{Headers: 10 * time.Second, BodyIdle: 3 * time.Second, Total: time.Minute}), between,
				retry.New(retry.Config{Waits: []time.Duration{ms, ms, ms}, BackupAfter: time.Second}), slots), get(events.Context()))
			synctest.Wait()
			assert.Zero(t, up.Open())
			assert.True(t, slots.Idle())
			summary = fmt.Sprint(r.Status, r.Body, r.Err, r.Took, up.Count(), events.Reasons(policies.TimedOut), len(events.Of(policies.BodyBroke)))
		})
		return summary
	}
	for i, first := range answers {
		for j, second := range answers {
			for _, secondTakes := range []time.Duration{100 * ms, 2 * time.Second} {
				first, second := first.After(2*time.Second), second.After(secondTakes)
				assert.Equal(t, play(retry.Immediately(0), first, second), play(wrap.Chain(), first, second), "answers %d and %d", i, j)
			}
		}
	}
}

func TestACallDetachedFromAnotherHasItsOwnBackstop(t *testing.T) {
	for name, cancellable := range map[string]bool{"for good": false, "with a cancel of its own": true} {
		testkit.Bubble(t, name, func(t *testing.T) {
			tokens := seawall.NewTransport(seawalltest.New(seawalltest.OK("token").After(time.Hour)), seawall.Standard(seawall.StandardConfig{}))
			var refresh <-chan testkit.Result
			base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
				ctx := context.WithoutCancel(req.Context())
				if cancellable {
					var cancel context.CancelFunc
					ctx, cancel = context.WithCancel(ctx)
					t.Cleanup(cancel)
				}
				refresh = testkit.Go(tokens, testkit.Request(ctx, http.MethodPost, "http://tokens.test/token", nil))
				return seawalltest.New(seawalltest.OK("").After(time.Second)).RoundTrip(req)
			})
			require.NoError(t, testkit.Get(seawall.NewTransport(base, seawall.Standard(seawall.StandardConfig{}))).Err)
			r := <-refresh
			assert.ErrorIs(t, r.Err, timeout.ErrTimeout)
			assert.Equal(t, 5*time.Minute, r.Took)
		})
	}
}

func TestALongLimitHoldsForTheClientThatIsItsBase(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		inner := seawall.NewTransport(seawalltest.New(seawalltest.OK("slow").After(time.Hour)), seawall.Standard(seawall.StandardConfig{}))
		base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			ctx, cancel := context.WithCancel(req.Context())
			t.Cleanup(cancel)
			return inner.RoundTrip(req.WithContext(ctx))
		})
		assert.Equal(t, "slow", testkit.Do(seawall.NewTransport(base, timeout.After(2*time.Hour)), post(testkit.URL)).Body)
	})
}

// A program that gets a signal cancels its context, and shuts its factory down a moment later.
func TestAShutdownJustAsTheCallerLeavesDoesNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var client *http.Client
		leasing := serving(func(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
			if a.Head().URL.Path == "/lease" {
				return a.Send(next)
			}
			lease, err := client.Do(testkit.Request(a.Context(), http.MethodGet, "http://upstream.test/lease", nil))
			require.NoError(t, err)
			resp, err := a.Send(next)
			a.Hold(resp, call.EndFunc(func(error) { _ = lease.Body.Close() }))
			return resp, err
		})
		base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) { return answering(req, untilEnded{req.Context()}) })
		factory := clientfactory.New()
		require.NoError(t, factory.Register("api", clientfactory.Config{Base: base, Policies: []policies.Policy{leasing}}))
		client, err := factory.Client("api")
		require.NoError(t, err)

		ctx, cancel := context.WithCancel(bg)
		resp, err := client.Do(get(slowToTell{ctx}))
		require.NoError(t, err)
		defer resp.Body.Close()
		cancel()
		assert.NoError(t, factory.Shutdown(bg))
		time.Sleep(time.Second)
	})
}
