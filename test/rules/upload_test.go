package rules

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/fallback"
	"github.com/seawall/seawall/hedge"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/retry"
	"github.com/seawall/seawall/seawalltest"
	"github.com/seawall/seawall/timeout"
)

// reopenable returns a request with a GetBody of the caller's own.
func reopenable(method string) *http.Request {
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("order")), nil }
	first, _ := open()
	req := testkit.Request(bg, method, testkit.URL, first)
	req.GetBody = open
	return req
}

// Signers hash a copy of the body, and HTTP/2 takes one after a GOAWAY, both with the first still unread.
func TestBaseMayCallGetBody(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		up := seawalltest.New(throttle(), seawalltest.OK(""))
		var signed []byte
		signer := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			copied, err := req.GetBody()
			require.NoError(t, err)
			defer copied.Close()
			content, _ := io.ReadAll(copied)
			signed = append(signed, content...)
			return up.RoundTrip(req)
		})
		got := testkit.Do(stack(signer, failoverTo(up), retry.Immediately(1), timeout.After(time.Second)), reopenable(http.MethodPost))
		assert.Equal(t, http.StatusOK, got.Status)
		assert.Equal(t, "orderorder", string(signed))
		assert.Equal(t, "order", string(up.Requests()[1].Body))
	})
}

func TestEarlierAttemptCannotRewindALaterOnesBody(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		up := seawalltest.New(seawalltest.Status(503), seawalltest.OK(""))
		var earlier *http.Request
		base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			if earlier != nil {
				_, err := earlier.GetBody()
				assert.ErrorContains(t, err, "cannot be replayed")
			}
			earlier = req
			return up.RoundTrip(req)
		})
		assert.Equal(t, http.StatusOK, testkit.Do(stack(base, retry.Immediately(1)), reopenable(http.MethodPut)).Status)
	})
}

// The caller may write to Trailer until the body ends, and a new attempt would read that map.
func TestStreamWithTrailersIsRepeatedOnlyOnceTheyAreFinal(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		for _, c := range []struct {
			policy         policies.Policy
			read, attempts int
		}{{retry.Immediately(1), 0, 2}, {retry.Immediately(1), 2, 1}, {retry.Immediately(1), 9, 2}, {hedge.After(ms), 2, 1}, {hedge.After(ms), 9, 2}} {
			up := seawalltest.New(seawalltest.Status(503))
			base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
				defer req.Body.Close()
				_, _ = io.CopyN(io.Discard, req.Body, int64(c.read))
				return up.RoundTrip(get(bg))
			})
			req := testkit.Request(bg, "QUERY", testkit.URL, io.MultiReader(strings.NewReader("order")))
			req.Trailer = http.Header{"X-Sum": nil}
			testkit.Do(stack(base, c.policy), req)
			assert.Equal(t, c.attempts, up.Count(), "%T after %d bytes", c.policy, c.read)
		}
	})
}

func TestFallbackGetsAnUntouchedStreamWithTrailers(t *testing.T) {
	stacks(t, func(t *testing.T, stack stacker) {
		open := touchy()
		open.ForceOpen()
		echo := fallback.New(fallback.Config{Respond: func(req *http.Request, _ *http.Response, _ error) (*http.Response, error) {
			saved, err := io.ReadAll(req.Body)
			return &http.Response{StatusCode: http.StatusAccepted, Body: io.NopCloser(bytes.NewReader(saved))}, err
		}})
		req := testkit.Request(bg, http.MethodPost, testkit.URL, io.MultiReader(strings.NewReader("order")))
		req.Trailer = http.Header{"X-Sum": nil}
		assert.Equal(t, "order", testkit.Do(stack(seawalltest.New(), echo, open), req).Body)
	})
}

// A slowSource takes a second over each Read and Close, and GetBody reopens the same value.
type slowSource struct{ closed atomic.Bool }

func (s *slowSource) Read([]byte) (int, error) {
	if time.Sleep(time.Second); s.closed.Load() {
		return 0, io.ErrClosedPipe
	}
	return 0, io.EOF
}

func (s *slowSource) Close() error {
	time.Sleep(time.Second)
	s.closed.Store(true)
	return nil
}

func TestBodyIsClosedBeforeGetBodyReopensIt(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		source, attempts := new(slowSource), 0
		base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			if attempts++; attempts > 1 {
				return seawalltest.New().RoundTrip(req)
			}
			go func() { _, _ = req.Body.Read(make([]byte, 1)) }()
			time.Sleep(500 * ms) // an early answer, in mid-Read
			return seawalltest.New(seawalltest.Status(503)).RoundTrip(get(bg))
		})
		req := testkit.Request(bg, http.MethodPut, testkit.URL, source)
		req.GetBody = func() (io.ReadCloser, error) { source.closed.Store(false); return source, nil }
		got := testkit.Do(stack(base, timeout.After(time.Minute), retry.Immediately(1)), req)
		require.NoError(t, got.Err)
		assert.Equal(t, http.StatusOK, got.Status)
	})
}

// HTTP/2 asks for half a MiB at a time, and sends it all before it asks again.
// slowLink takes an upload steadily, at 8 KiB a second.
var slowLink = testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
	const bytesPerSecond = 8 << 10
	defer req.Body.Close()
	for buffer := make([]byte, 512<<10); ; {
		n, err := req.Body.Read(buffer)
		if time.Sleep(time.Duration(n) * time.Second / bytesPerSecond); err != nil {
			return seawalltest.New().RoundTrip(get(req.Context()))
		}
	}
})

func TestSteadyUploadOverASlowLinkIsNotCutOff(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		req := testkit.Request(bg, http.MethodPost, testkit.URL, bytes.NewReader(make([]byte, 2<<20)))
		assert.NoError(t, testkit.Do(stack(slowLink, timeout.After(10*time.Second)), req).Err)
	})
}

func TestSteadyUploadToAFallbackIsNotCutOff(t *testing.T) {
	for name, other := range map[string]policies.Policy{
		"a plain client": failoverTo(slowLink),
		"one of ours":    failoverTo(seawall.NewTransport(slowLink, timeout.After(10*time.Second))),
		"a function": fallback.New(fallback.Config{Respond: func(req *http.Request, _ *http.Response, _ error) (*http.Response, error) {
			return slowLink(req)
		}}),
	} {
		t.Run(name, func(t *testing.T) {
			bubbles(t, func(t *testing.T, stack stacker) {
				data := make([]byte, 512<<10)
				for _, upload := range []io.Reader{bytes.NewReader(data), struct{ io.Reader }{bytes.NewReader(data)}} {
					rt := stack(seawalltest.New(seawalltest.Refuse()), timeout.After(10*time.Second), other)
					assert.NoError(t, testkit.Do(rt, testkit.Request(bg, http.MethodPut, testkit.URL, upload)).Err)
				}
			})
		})
	}
}

// Closing a handler's r.Body does not interrupt the Read that is under way, but waits for it.
func TestForwardedUploadThatPausesHoldsNothingUp(t *testing.T) {
	wire(t, func(t *testing.T, p testkit.Protocol, stack stacker) {
		back := p.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			if c := http.NewResponseController(w); r.URL.Path == "/early" {
				_ = c.EnableFullDuplex()
				_ = c.Flush()
			}
			_, _ = io.Copy(io.Discard, r.Body)
		})
		limit := timeout.After(200 * ms)
		for name, c := range map[string]struct {
			rt   http.RoundTripper
			path string
			sent int
		}{
			"recorded":       {stack(back.Base, retry.Immediately(1), limit), "/", 5},
			"past recording": {stack(back.Base, retry.Immediately(1), limit), "/", 2 << 20},
			"timeout alone":  {stack(back.Base, limit), "/", 5},
			"early headers":  {stack(back.Base, limit), "/early", 5},
		} {
			ended := make(chan error, 1)
			front := testkit.Protocol{}.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
				ended <- testkit.Do(c.rt, testkit.Request(r.Context(), http.MethodPost, back.URL+c.path, r.Body)).Err
			})
			upload, visitor := io.Pipe()
			visit := testkit.Go(front.Base, testkit.Request(bg, http.MethodPost, front.URL, upload))
			_, _ = visitor.Write(make([]byte, c.sent))
			select {
			case err := <-ended:
				assert.ErrorIs(t, err, timeout.ErrTimeout, name)
			case <-time.After(10 * time.Second):
				t.Errorf("%s: the call waits for the visitor", name)
			}
			require.NoError(t, visitor.Close())
			<-visit
		}
	})
}

// HTTP/1 may report the closed body rather than the context that closed it.
func TestDeadlineOnAnUploadIsATimeout(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			_, err := io.ReadAll(req.Body)
			return nil, err
		})
		for _, cause := range []error{nil, errors.New("the visitor will wait no longer")} {
			ctx, cancel := context.WithTimeoutCause(bg, time.Second, cause)
			silent, _ := io.Pipe()
			err := testkit.Do(stack(base, timeout.After(time.Minute)), testkit.Request(ctx, http.MethodPost, testkit.URL, silent)).Err
			cancel()
			var reported *url.Error
			require.ErrorAs(t, err, &reported)
			assert.True(t, reported.Timeout(), err)
		}
	})
}
