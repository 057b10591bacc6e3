package rules

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/balance"
	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/retry"
	"github.com/seawall/seawall/timeout"
)

// wrappingBodies is middleware that puts a reader of its own around each response's body, as tracers do.
var wrappingBodies = policies.Func(func(next http.RoundTripper) http.RoundTripper {
	return testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		resp, err := next.RoundTrip(req)
		if err == nil {
			resp.Body = struct{ io.ReadCloser }{resp.Body}
		}
		return resp, err
	})
})

func TestABodyThatIsClosedBecauseTimeRanOutIsAFailure(t *testing.T) {
	base := testkit.RoundTripFunc(duplex)
	limit := timeout.After(time.Second)
	for name, client := range map[string]func(*breaker.Breaker) http.RoundTripper{
		"a paused upload": func(b *breaker.Breaker) http.RoundTripper {
			return seawall.NewTransport(base, limit, wrappingBodies, b)
		},
		"in a client that is the base": func(b *breaker.Breaker) http.RoundTripper {
			return seawall.NewTransport(seawall.NewTransport(base, b), limit, wrappingBodies)
		},
		"Abandon": func(b *breaker.Breaker) http.RoundTripper {
			return seawall.NewTransport(base, timeout.New(timeout.Config{Headers: time.Second, Abandon: true}), wrappingBodies, b)
		},
	} {
		testkit.Bubble(t, name, func(t *testing.T) {
			for range 50 { // the two sides of the middleware hear of the timeout in either order
				b := touchy()
				var upload io.Reader = pausedBody{}
				if name == "Abandon" {
					upload = http.NoBody
				}
				assert.ErrorIs(t, testkit.Do(client(b), testkit.Request(bg, http.MethodPost, testkit.URL, upload)).Err, timeout.ErrTimeout)
				synctest.Wait()
				if !assert.Equal(t, breaker.Open, b.State()) {
					break
				}
			}
			time.Sleep(time.Hour)
		})
	}
}

func TestACallersCloseIsAFailureOnlyIfAReadHasOutlastedTheDeadline(t *testing.T) {
	for name, c := range map[string]struct {
		reads   bool
		closeAt time.Duration
		want    breaker.State
	}{
		"a Read, before it": {true, time.Second, breaker.Closed},
		"a Read, after it":  {true, time.Hour, breaker.Open},
		"no Read, after it": {false, time.Hour, breaker.Closed},
	} {
		testkit.Bubble(t, name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(bg, time.Minute)
			defer cancel()
			b := touchy()
			resp, err := b.Wrap(testkit.RoundTripFunc(duplex)).RoundTrip(testkit.Request(ctx, http.MethodPost, testkit.URL, http.NoBody))
			require.NoError(t, err)
			if c.reads {
				go func() { _, _ = io.Copy(io.Discard, resp.Body) }()
			}
			time.Sleep(c.closeAt)
			require.NoError(t, resp.Body.Close())
			assert.Equal(t, c.want, b.State())
		})
	}
}

// A WebSocket is dialled under a deadline, outlives that, and is closed while its reader waits.
func TestClosingAnUpgradedConnectionAfterItsDeadlineIsNoFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		base := testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) {
			conn, _ := net.Pipe()
			return &http.Response{StatusCode: http.StatusSwitchingProtocols, Body: conn}, nil
		})
		ctx, cancel := context.WithTimeout(bg, time.Second)
		defer cancel()
		b := balance.New(balance.Config{BaseURL: testkit.URL, Endpoints: []string{"a:80"}})
		resp, err := seawall.NewTransport(base, b).RoundTrip(get(ctx))
		require.NoError(t, err)
		go func() { _, _ = io.Copy(io.Discard, resp.Body) }()
		time.Sleep(time.Minute)
		require.NoError(t, resp.Body.Close())
		assert.Zero(t, b.Endpoints()[0].Failures)
	})
}

// A base that runs a handler in the process ends the body cleanly when that returns.
func TestABodyThatEndsBecauseTimeRanOutIsNotPassedOffAsWhole(t *testing.T) {
	base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		body, handler := io.Pipe()
		context.AfterFunc(req.Context(), func() { _ = handler.Close() })
		return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: body}, nil
	})
	bubbles(t, func(t *testing.T, stack stacker) {
		b := touchy()
		assert.ErrorIs(t, testkit.Get(stack(base, b, timeout.After(time.Second))).Err, timeout.ErrTimeout)
		assert.Equal(t, breaker.Open, b.State())
	})
}

// A decoder reports a missing frame by wrapping the io.EOF of io.ReadFull.
var errMissingFrame = fmt.Errorf("next frame: %w", io.EOF)

func missingAFrame() io.ReadCloser {
	return io.NopCloser(io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errMissingFrame)))
}

func TestABodyThatBrokeWhileItWasSetAsideIsNotPassedOffAsWhole(t *testing.T) {
	base := testkit.RoundTripFunc(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusServiceUnavailable, ContentLength: -1, Body: missingAFrame()}, nil
	})
	bubbles(t, func(t *testing.T, stack stacker) {
		resp, err := stack(base, retry.Immediately(1), touchy()).RoundTrip(get(bg))
		if err == nil {
			defer resp.Body.Close()
			_, err = io.ReadAll(resp.Body)
		}
		assert.Error(t, err)
	})
}

func TestAnUploadWhoseErrorWrapsEOFIsNoVerdict(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			defer req.Body.Close()
			_, err := io.ReadAll(req.Body)
			return nil, err
		})
		b, req := touchy(), testkit.Request(bg, http.MethodPut, testkit.URL, missingAFrame())
		req.GetBody = func() (io.ReadCloser, error) { return missingAFrame(), nil }
		assert.ErrorIs(t, testkit.Do(stack(base, retry.Immediately(1), b), req).Err, errMissingFrame)
		assert.Equal(t, breaker.Closed, b.State())
	})
}
