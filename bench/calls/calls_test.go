package calls

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall/bench/internal/upstream"
)

// A shape is how calls are made.
type shape struct{ mode, ctx string }

var shapes = []shape{
	{"serial", "background"}, {"serial", "cancellable"}, {"parallel", "background"}, {"parallel", "cancellable"},
}

func (s shape) name(stack string) string {
	return fmt.Sprintf("mode=%s/ctx=%s/stack=%s", s.mode, s.ctx, stack)
}

// measure times calls to url, each of which must end in want.
func (s shape) measure(b *testing.B, client *http.Client, url string, want error) {
	req, cancellable := get(b, url), s.ctx == "cancellable"
	call := func(caller *upstream.Caller) {
		req := req
		if cancellable { // a new one each time, as a server's handler has
			ctx, cancel := context.WithCancel(context.Background())
			defer cancel()
			req = req.WithContext(ctx)
		}
		if err := caller.Do(client, req); !errors.Is(err, want) && !b.Failed() {
			b.Errorf("the call ended in %v, not %v", err, want)
		}
	}
	b.ReportAllocs()
	caller := new(upstream.Caller)
	call(caller) // builds what is built on first use
	if s.mode == "serial" {
		for b.Loop() {
			call(caller)
		}
		return
	}
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		caller := new(upstream.Caller)
		for pb.Next() {
			call(caller)
		}
	})
}

// warmUp makes calls until the heap has its pages. Otherwise the first
// benchmark, a plain client's, pays for them, and every stack beside it looks cheaper.
func warmUp(b *testing.B) {
	client, req, caller := &http.Client{Transport: upstream.Stub}, get(b, stubURL), new(upstream.Caller)
	for range 100_000 {
		require.NoError(b, caller.Do(client, req))
	}
}

func BenchmarkSuccess(b *testing.B) {
	warmUp(b)
	server := upstream.NewLoopback()
	defer server.Close()
	wire := &http.Transport{MaxIdleConnsPerHost: 1024}
	defer wire.CloseIdleConnections()

	for _, u := range []struct {
		name, url string
		base      http.RoundTripper
	}{{"stub", stubURL, upstream.Stub}, {"watcher", stubURL, upstream.Watcher}, {"loopback", server.URL, wire}} {
		for _, shape := range shapes {
			for _, s := range stacks {
				b.Run("upstream="+u.name+"/"+shape.name(s.name), func(b *testing.B) {
					shape.measure(b, &http.Client{Transport: s.wrap(u.base)}, u.url, nil)
				})
			}
		}
	}
}

// BenchmarkRejection times calls that an open breaker turns away. They reach no
// upstream, so there is no loopback case. A break lasts 5 s: keep -benchtime under 3 s.
func BenchmarkRejection(b *testing.B) {
	for _, shape := range shapes {
		b.Run(shape.name("plain"), func(b *testing.B) { shape.measure(b, &http.Client{Transport: down}, stubURL, errDown) })
		for _, s := range stacks {
			if s.errOpen == nil {
				continue
			}
			var client *http.Client
			b.Run(shape.name(s.name), func(b *testing.B) {
				if client == nil {
					client = s.tripped(b, down)
				}
				shape.measure(b, client, stubURL, s.errOpen)
			})
		}
	}
}
