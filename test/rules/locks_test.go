package rules

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/collapse"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/timeout"
)

// A guardedBody keeps Close from overlapping a Read, which asks whether its request has ended.
type guardedBody struct {
	lock  chan struct{} // not a sync.Mutex, so that synctest reports a deadlock
	ended func() bool
}

func (b guardedBody) Read(p []byte) (int, error) {
	b.lock <- struct{}{}
	defer func() { <-b.lock }()
	if b.ended() {
		return 0, context.Canceled
	}
	return len(p), nil
}

func (b guardedBody) Close() error {
	b.lock <- struct{}{}
	<-b.lock
	return nil
}

// Any code may ask a context under a lock of its own, as HTTP/2 does under that of the connection.
func TestAContextThatHasJustEndedMayBeAskedUnderALock(t *testing.T) {
	for name, ended := range map[string]func(context.Context) bool{
		"Err":   func(ctx context.Context) bool { return ctx.Err() != nil },
		"Cause": func(ctx context.Context) bool { return context.Cause(ctx) != nil },
		"Done": func(ctx context.Context) bool {
			select {
			case <-ctx.Done():
				return true
			default:
				return false
			}
		},
	} {
		testkit.Bubble(t, name, func(t *testing.T) {
			base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
				go func() { _, _ = io.Copy(io.Discard, req.Body) }()
				body := guardedBody{make(chan struct{}, 1), func() bool { return ended(req.Context()) }}
				return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: body}, nil
			})
			ctx, cancel := context.WithCancel(bg)
			rt := seawall.NewTransport(base, timeout.After(time.Minute))
			resp, err := rt.RoundTrip(testkit.Request(slowToTell{ctx}, http.MethodPost, testkit.URL, pausedBody{}))
			require.NoError(t, err)
			defer resp.Body.Close()
			synctest.Wait()
			cancel()
			_, err = resp.Body.Read(make([]byte, 1))
			assert.ErrorIs(t, err, context.Canceled)
			time.Sleep(time.Hour)
		})
	}
}

func TestAReadThatJoinsAsItsCallerLeavesDoesNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(bg)
		shared := collapse.New(collapse.Config{})
		base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) { return answering(req, untilEnded{req.Context()}) })
		leaving := serving(func(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
			cancel()
			return a.Send(next)
		})
		other := seawall.NewTransport(base, timeout.After(time.Minute), leaving, shared)
		readingMore := serving(func(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
			resp, err := a.Send(next)
			assert.ErrorIs(t, testkit.Do(other, get(a.Context())).Err, context.Canceled)
			return resp, err
		})
		rt := seawall.NewTransport(base, timeout.After(time.Minute), readingMore, shared)
		assert.ErrorIs(t, testkit.Do(rt, get(slowToTell{ctx})).Err, context.Canceled)
		time.Sleep(time.Second)
	})
}
