package calls

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall/bench/internal/scale"
	"github.com/seawall/seawall/bench/internal/upstream"
)

// BenchmarkNamed times the look-up of a client by name, and a call through it.
// With one in use, only the factory's size varies; with all in use, so does the
// memory that the calls range over. With none, a plain client makes the calls,
// which shows what a larger heap costs any code in the process.
func BenchmarkNamed(b *testing.B) {
	plain, req := &http.Client{Transport: upstream.Stub}, get(b, stubURL)
	for _, n := range scale.Sizes {
		var fleet *scale.Fleet
		order, caller := rand.New(rand.NewPCG(1, 1)).Perm(n), new(upstream.Caller)
		for _, use := range []struct {
			name string
			call func(i int) error
		}{
			{"one", func(int) error { return fleet.Call(caller, order[0]) }},
			{"all", func(i int) error { return fleet.Call(caller, order[i%n]) }},
			{"none", func(int) error { return caller.Do(plain, req) }},
		} {
			b.Run(fmt.Sprintf("clients=%d/busy=%s", n, use.name), func(b *testing.B) {
				if fleet == nil {
					var err error
					fleet, err = scale.NewFleet(n, stubURL, upstream.Stub)
					require.NoError(b, err)
					require.NoError(b, fleet.CallEach())
				}
				b.ReportAllocs()
				for i := 0; b.Loop(); i++ {
					if err := use.call(i); err != nil {
						b.Fatal(err)
					}
				}
				runtime.KeepAlive(fleet)
			})
		}
	}
}

// BenchmarkFootprint reports what each of 6,000 named clients on Standard holds.
func BenchmarkFootprint(b *testing.B) {
	var f scale.Footprint
	for b.Loop() {
		var err error
		f, err = scale.MeasureFootprint(6000)
		require.NoError(b, err)
	}
	b.ReportMetric(f.Fresh, "B/fresh-client")
	b.ReportMetric(f.Used, "B/used-client")
	b.ReportMetric(float64(f.Goroutines), "goroutines")
}
