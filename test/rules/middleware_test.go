package rules

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/bulkhead"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/retry"
	"github.com/seawall/seawall/seawalltest"
	"github.com/seawall/seawall/timeout"
)

// rewriting is foreign middleware that passes on a clone of each request, as change leaves it.
func rewriting(change func(*http.Request) *http.Request) policies.Policy {
	return policies.Func(func(next http.RoundTripper) http.RoundTripper {
		return testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
			return next.RoundTrip(change(req.Clone(req.Context())))
		})
	})
}

func underContext(replace func(context.Context) context.Context) policies.Policy {
	return rewriting(func(req *http.Request) *http.Request { return req.WithContext(replace(req.Context())) })
}

type spanKey struct{}

func tracer() policies.Policy {
	return underContext(func(ctx context.Context) context.Context { return context.WithValue(ctx, spanKey{}, "span") })
}

// nested runs ps as a client of their own, which is the base of the policies before it.
func nested(ps ...policies.Policy) policies.Policy {
	return policies.Func(func(next http.RoundTripper) http.RoundTripper { return seawall.NewTransport(next, ps...) })
}

func TestRejectionBeyondANewContextIsNoProofAfterADelivery(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		up := seawalltest.New(seawalltest.Status(503).Body("too slow to keep").StallAfter(1))
		unrelated := underContext(func(context.Context) context.Context { return bg })
		rt := stack(up, timeout.After(time.Minute), unrelated, retry.Immediately(1), touchy())
		err := testkit.Do(rt, testkit.Request(bg, http.MethodPut, testkit.URL, nil)).Err
		require.ErrorIs(t, err, breaker.ErrOpen)
		assert.Equal(t, 1, up.Count())
		assert.False(t, policies.NotSent(err))
	})
}

func TestAttemptAbandonedInAQueueNeverGoesOut(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		for _, req := range []*http.Request{get(bg), post(testkit.URL)} {
			up, slots := seawalltest.New(), bulkhead.New(bulkhead.Config{MaxConcurrent: 1, MaxQueued: 10, MaxWait: -1})
			held := testkit.Open(t, slots.Wrap(seawalltest.New(seawalltest.OK("held"))), testkit.URL)
			abandon := timeout.New(timeout.Config{Headers: time.Second, Abandon: true})
			err := testkit.Do(stack(up, abandon, underContext(context.WithoutCancel), slots), req).Err
			assert.True(t, policies.NotSent(err))
			held.Body.Close()
			synctest.Wait()
			assert.Zero(t, up.Count(), req.Method)
		}
	})
}

func TestProofSurvivesSeveralMiddlewares(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		up := seawalltest.New(throttle(), throttle(), seawalltest.OK("done"))
		rt := stack(up, retry.Immediately(1), tracer(), timeout.After(time.Minute), tracer(), retry.Immediately(1))
		assert.Equal(t, "done", testkit.Do(rt, post(testkit.URL)).Body)
	})
}

func TestBrokenUploadIsNoVerdictOutsideANestedClient(t *testing.T) {
	wire(t, func(t *testing.T, p testkit.Protocol, stack stacker) {
		s, b := p.Serve(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }), touchy()
		errDisk := errors.New("disk failed")
		rt := stack(s.Base, static(), b, nested(retry.Immediately(1)))
		resp, err := rt.RoundTrip(testkit.Request(bg, http.MethodPut, s.URL, io.MultiReader(strings.NewReader("x"), iotest.ErrReader(errDisk))))
		assert.Nil(t, resp)
		assert.Equal(t, errDisk, err)
		assert.Equal(t, breaker.Closed, b.State())
	})
}

func TestResponseCountsTheAttemptsOfANestedClient(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		rt := stack(seawalltest.New(seawalltest.Status(503), seawalltest.OK("")), timeout.After(time.Minute), nested(retry.Immediately(1)))
		assert.Equal(t, 2, policies.Attempts(testkit.Get(rt).Resp.Request.Context()))
	})
}

func TestAttemptsAreObservedBeyondAGatewaysRewrite(t *testing.T) {
	gateway := rewriting(func(req *http.Request) *http.Request {
		req.URL.Host, req.URL.Path = "gateway.test", "/"+req.URL.Host+req.URL.Path
		return req
	})
	up, events := seawalltest.New(seawalltest.Status(503), seawalltest.OK("")), new(testkit.Events)
	rt := seawall.NewTransport(up, retry.Immediately(1), gateway)
	rt.Observe(events)
	require.NoError(t, testkit.Get(rt).Err)
	assert.Len(t, events.Of(policies.AttemptFinished), 2)
	assert.Len(t, events.Of(policies.CallFinished), 1)
}

func TestPagingThroughMiddlewareCostsTheSameOnEveryPage(t *testing.T) {
	for name, p := range map[string]policies.Policy{"tracer": tracer(), "nested": nested(retry.Immediately(1))} {
		rt := seawall.NewTransport(p.Wrap(seawalltest.New()), timeout.After(time.Minute))
		ctx, cancel := context.WithCancelCause(bg)
		page := func() {
			type pageKey struct{}
			ctx = testkit.Do(rt, testkit.Request(context.WithValue(ctx, pageKey{}, true), http.MethodPost, testkit.URL, nil)).Resp.Request.Context()
		}
		early := testing.AllocsPerRun(10, page)
		testing.AllocsPerRun(50, page)
		assert.LessOrEqual(t, testing.AllocsPerRun(10, page), early+5, name)
		if name == "tracer" {
			assert.Equal(t, "span", ctx.Value(spanKey{}))
		}
		assert.Nil(t, httptrace.ContextClientTrace(ctx), name)
		cancel(io.EOF)
		assert.Equal(t, io.EOF, context.Cause(ctx), name)
	}
}

// A wrapper is the kind of context that some frameworks have.
type wrapper struct{ context.Context }

func (wrapper) Unwrap() context.Context { return bg }

func TestContextWithAnUnwrapMethodIsKept(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		ctx, cancel := context.WithCancel(bg)
		cancel()
		assert.ErrorIs(t, testkit.Do(stack(seawalltest.New(), retry.Immediately(1)), get(wrapper{ctx})).Err, context.Canceled)
	})
}

func TestKeyedWriteWaitsForItsFirstAttemptThroughAnInnerRepeat(t *testing.T) {
	bubbles(t, func(t *testing.T, stack stacker) {
		up := seawalltest.New(seawalltest.Reset(), seawalltest.Status(409), seawalltest.OK("done"))
		assert.Equal(t, "done", testkit.Do(stack(up, retry.Immediately(2), failoverTo(seawalltest.New())), keyed()).Body)
	})
}

func Test408IsNoProofIfTheTransportAskedToClose(t *testing.T) {
	var applied atomic.Int64
	s := testkit.Protocol{}.Serve(t, func(w http.ResponseWriter, _ *http.Request) {
		applied.Add(1)
		w.WriteHeader(http.StatusRequestTimeout)
	})
	s.Base.DisableKeepAlives = true
	closing := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		own := req.Clone(req.Context())
		own.Close = true
		resp, err := seawall.NewPool(nil).RoundTrip(own)
		if err == nil {
			resp.Request = req
		}
		return resp, err
	})
	pool := seawall.NewPool(func(t *http.Transport) { t.DisableKeepAlives = true })
	for _, base := range []http.RoundTripper{s.Base, pool, testkit.RoundTripFunc(s.Base.RoundTrip), closing} {
		testkit.Do(seawall.NewTransport(base, retry.Immediately(3)), post(s.URL))
		assert.EqualValues(t, 1, applied.Swap(0))
	}
}

func TestPagingThroughMiddlewareKeepsNoCall(t *testing.T) {
	type pageKey struct{}
	base := tracer().Wrap(testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader("page")), Request: req}, nil
	}))
	for name, ps := range map[string][]policies.Policy{"standard": nil, "no limit": {retry.Immediately(1)}} {
		const pages = 500
		rt, ctx, before := seawall.NewTransport(base, ps...), t.Context(), testkit.LiveHeap()
		for page := range pages {
			got := testkit.Do(rt, testkit.Request(context.WithValue(ctx, pageKey{}, page), http.MethodPost, testkit.URL, nil))
			require.Equal(t, "page", got.Body)
			ctx = got.Resp.Request.Context()
		}
		assert.Less(t, (testkit.LiveHeap()-before)/pages, int64(600), "%s: a call is three times that", name)
		assert.Equal(t, []any{"span", pages - 1, nil}, []any{ctx.Value(spanKey{}), ctx.Value(pageKey{}), ctx.Err()}, name)
	}
}
