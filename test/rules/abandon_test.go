package rules

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/hedge"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/seawalltest"
	"github.com/seawall/seawall/timeout"
)

func TestCallAbandonedDuringAFailoverIsNotSaidToBeUnsent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		other := testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) {
			time.Sleep(time.Minute) // it has the request, and ignores its context
			return nil, seawalltest.ErrReset
		})
		rt := seawall.NewTransport(seawalltest.New(seawalltest.Refuse()), timeout.New(timeout.Config{Headers: time.Second, Abandon: true}), failoverTo(other))
		err := testkit.Do(rt, testkit.Request(t.Context(), http.MethodPost, testkit.URL, strings.NewReader("payload"))).Err
		require.ErrorIs(t, err, timeout.ErrTimeout)
		assert.False(t, policies.NotSent(err))
		time.Sleep(time.Minute)
	})
}

func TestAbandonEndsAReadThatIgnoresItsContextWhateverEndsThat(t *testing.T) {
	deaf := testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) {
		silent, _ := io.Pipe()
		return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: silent}, nil
	})
	plain := policies.Func(func(next http.RoundTripper) http.RoundTripper { return next })
	for name, c := range map[string]struct {
		cancel, deadline, outer time.Duration
		want                    error
		state                   breaker.State
	}{
		"a cancellation": {time.Second, time.Hour, time.Hour, context.Canceled, breaker.Closed},
		"a deadline":     {time.Hour, time.Second, time.Hour, context.DeadlineExceeded, breaker.Open},
		"an outer limit": {time.Hour, time.Hour, time.Second, timeout.ErrTimeout, breaker.Open},
	} {
		t.Run(name, func(t *testing.T) {
			bubbles(t, func(t *testing.T, stack stacker) {
				for _, between := range []policies.Policy{plain, wrappingBodies} {
					ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
					time.AfterFunc(c.cancel, cancel)
					b, began := touchy(), time.Now()
					rt := stack(deaf, timeout.New(timeout.Config{Total: c.outer}), between,
						timeout.New(timeout.Config{Total: time.Minute, Abandon: true}), between, b)
					assert.ErrorIs(t, testkit.Do(rt, get(ctx)).Err, c.want)
					assert.Equal(t, time.Second, time.Since(began))
					synctest.Wait()
					assert.Equal(t, c.state, b.State())
				}
			})
		})
	}
}

// A helper that defers its cancel returns a response whose context has ended. What has arrived can still be read.
func TestAbandonSparesWhatHadArrivedWhenTheCallerCancelled(t *testing.T) {
	base := testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, ContentLength: 5, Body: io.NopCloser(strings.NewReader("whole"))}, nil
	})
	bubbles(t, func(t *testing.T, stack stacker) {
		for _, pause := range []time.Duration{0, time.Second} {
			resp := cancelledAtTheHeaders(t, stack, base)
			time.Sleep(pause)
			got, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			assert.Equal(t, "whole", string(got))
			assert.NoError(t, resp.Body.Close())
		}
	})
}

func TestAbandonEndsReadsThatBeginAfterTheCallerCancelled(t *testing.T) {
	for name, gap := range map[string]time.Duration{"silence": time.Hour, "a trickle": time.Millisecond} {
		t.Run(name, func(t *testing.T) {
			bubbles(t, func(t *testing.T, stack stacker) {
				body, server := io.Pipe()
				go func() {
					for err := error(nil); err == nil; _, err = server.Write([]byte("x")) {
						time.Sleep(gap)
					}
				}()
				resp := cancelledAtTheHeaders(t, stack, testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) {
					return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: body}, nil
				}))
				defer resp.Body.Close()
				began := time.Now()
				_, err := io.ReadAll(resp.Body)
				require.ErrorIs(t, err, context.Canceled)
				assert.LessOrEqual(t, time.Since(began), 100*time.Millisecond)
				time.Sleep(gap)
			})
		})
	}
}

func cancelledAtTheHeaders(t *testing.T, stack stacker, base http.RoundTripper, outer ...policies.Policy) *http.Response {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	resp, err := stack(base, append(outer, timeout.New(timeout.Config{Total: time.Minute, Abandon: true}), touchy())...).RoundTrip(get(ctx))
	require.NoError(t, err)
	return resp
}

// A context that is derived inside a limit hears of the caller's cancellation a moment late, perhaps during a Read.
func TestAbandonSparesWhatHadArrivedThoughTheCancellationReachesItLate(t *testing.T) {
	base := testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, ContentLength: 5, Body: io.NopCloser(yielding{strings.NewReader("whole")})}, nil
	})
	bubbles(t, func(t *testing.T, stack stacker) {
		for range 20 {
			resp := cancelledAtTheHeaders(t, stack, base, timeout.After(time.Hour), hedge.New(hedge.Config{Delay: time.Second, MaxAttempts: 3, Budget: -1}))
			got, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			assert.Equal(t, "whole", string(got))
			assert.NoError(t, resp.Body.Close())
		}
	})
}

// A yielding reader lets other goroutines run, as a body of net/http's does at its end.
type yielding struct{ io.Reader }

func (y yielding) Read(p []byte) (int, error) {
	synctest.Wait()
	return y.Reader.Read(p)
}

func TestAbandonEndsALateReadThoughAnInnerOneIsShieldedFromTheCancellation(t *testing.T) {
	deaf := testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) {
		silent, _ := io.Pipe()
		return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: silent}, nil
	})
	shielding := policies.Func(func(next http.RoundTripper) http.RoundTripper {
		return testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			return next.RoundTrip(req.WithContext(context.WithoutCancel(req.Context())))
		})
	})
	bubbles(t, func(t *testing.T, stack stacker) {
		resp := cancelledAtTheHeaders(t, stack, deaf, timeout.New(timeout.Config{Total: time.Hour, Abandon: true}), shielding)
		defer resp.Body.Close()
		synctest.Wait()
		_, err := io.ReadAll(resp.Body)
		require.ErrorIs(t, err, context.Canceled)
	})
}
