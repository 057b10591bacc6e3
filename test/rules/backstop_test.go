package rules

import (
	"context"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/bulkhead"
	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/retry"
	"github.com/seawall/seawall/seawalltest"
	"github.com/seawall/seawall/timeout"
)

// untilEnded is a body that first looks at its context in a Read, and waits for it to end.
type untilEnded struct{ ctx context.Context }

func (b untilEnded) Read([]byte) (int, error) {
	<-b.ctx.Done()
	return 0, b.ctx.Err()
}

func answering(req *http.Request, body io.Reader) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: io.NopCloser(body), Request: req}, nil
}

func TestBackstopEndsAWaitWheneverThatBegins(t *testing.T) {
	for name, base := range map[string]testkit.RoundTripFunc{
		"late": func(req *http.Request) (*http.Response, error) {
			time.Sleep(4 * time.Minute)
			<-req.Context().Done()
			return nil, req.Context().Err()
		},
		"by polling": func(req *http.Request) (*http.Response, error) {
			for time.Sleep(time.Millisecond); req.Context().Err() == nil; {
				time.Sleep(time.Second)
			}
			return nil, req.Context().Err()
		},
		"in a Read": func(req *http.Request) (*http.Response, error) { return answering(req, untilEnded{req.Context()}) },
	} {
		testkit.Bubble(t, name, func(t *testing.T) {
			got := testkit.Do(seawall.NewTransport(base), post(testkit.URL))
			require.ErrorIs(t, got.Err, timeout.ErrTimeout)
			assert.Equal(t, seawall.DefaultTimeout, got.Took.Truncate(time.Second))
		})
	}
	testkit.Bubble(t, "in a queue", func(t *testing.T) {
		rt := seawall.NewTransport(seawalltest.New(seawalltest.OK("held")),
			seawall.Standard(seawall.StandardConfig{Bulkhead: bulkhead.Config{MaxConcurrent: 1, MaxQueued: 1}}))
		testkit.Open(t, rt, testkit.URL)
		got := testkit.Get(rt)
		require.ErrorIs(t, got.Err, timeout.ErrTimeout)
		assert.Equal(t, seawall.DefaultTimeout, got.Took)
	})
}

func TestOnlyALimitThatIsSetFailsAnAnswerThatCouldNotBeInterrupted(t *testing.T) {
	deaf := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		time.Sleep(time.Hour)
		return answering(req, strings.NewReader("late"))
	})
	testkit.Bubble(t, "the backstop", func(t *testing.T) {
		assert.Equal(t, "late", testkit.Get(seawall.NewTransport(deaf)).Body)
	})
	testkit.Bubble(t, "Timeout", func(t *testing.T) {
		rt := seawall.NewTransport(deaf, seawall.Standard(seawall.StandardConfig{Timeout: time.Minute}))
		assert.ErrorIs(t, testkit.Do(rt, post(testkit.URL)).Err, timeout.ErrTimeout)
	})
}

// pause is a policy that holds each attempt up without telling the call.
type pause time.Duration

func (p pause) Wrap(next http.RoundTripper) http.RoundTripper {
	return call.Wrap(next, func(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
		time.Sleep(time.Duration(p))
		return a.Send(next)
	})
}

func TestBackupAndItsLimit(t *testing.T) {
	for name, between := range map[string]pause{"straight inside": 0, "further in": pause(time.Second)} {
		client := func(base http.RoundTripper, c retry.Config) http.RoundTripper {
			c.BackupAfter = 2 * time.Second
			ps := []policies.Policy{timeout.New(timeout.Config{Total: time.Minute})}
			if between > 0 {
				ps = append(ps, between)
			}
			return seawall.NewTransport(base, append(ps, retry.New(c))...)
		}
		testkit.Bubble(t, name+"/the limit ends both attempts", func(t *testing.T) {
			up := seawalltest.New(seawalltest.Hang())
			got := testkit.Get(client(up, retry.Config{}))
			require.ErrorIs(t, got.Err, timeout.ErrTimeout)
			assert.Equal(t, time.Minute, got.Took)
			assert.Equal(t, 2, up.Count())
		})
		testkit.Bubble(t, name+"/the limit still bounds the winner's body", func(t *testing.T) {
			var sent atomic.Int32
			got := testkit.Get(client(testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
				if sent.Add(1) == 1 {
					<-req.Context().Done()
					return nil, req.Context().Err()
				}
				return answering(req, untilEnded{req.Context()})
			}), retry.Config{}))
			require.ErrorIs(t, got.Err, timeout.ErrTimeout)
			assert.Equal(t, time.Minute, got.Took)
		})
		testkit.Bubble(t, name+"/retries go on after the first attempt has lost", func(t *testing.T) {
			up := seawalltest.New(seawalltest.Hang(), seawalltest.Status(http.StatusAccepted), seawalltest.OK("third"))
			notReady := func(_ *http.Request, resp *http.Response, _ error) bool {
				return resp == nil || resp.StatusCode == http.StatusAccepted
			}
			assert.Equal(t, "third", testkit.Get(client(up, retry.Config{If: notReady})).Body)
		})
		testkit.Bubble(t, name+"/its wait counts from when the attempt reaches the retry", func(t *testing.T) {
			got := testkit.Get(client(seawalltest.New(seawalltest.Hang(), seawalltest.OK("")), retry.Config{}))
			assert.Equal(t, time.Duration(between)+2*time.Second, got.Took)
		})
	}
}

func TestBreakerDoesNotTimeThePoliciesOutsideIt(t *testing.T) {
	testkit.Bubble(t, "inside a limit", func(t *testing.T) {
		b := breaker.New(breaker.Config{SlowCall: time.Second, SlowRatio: 0.5})
		testkit.Get(seawall.NewTransport(seawalltest.New(seawalltest.OK("")), timeout.New(timeout.Config{Total: time.Minute}), pause(2*time.Second), b))
		assert.Equal(t, breaker.Stats{Calls: 1}, b.Stats())
	})
}
