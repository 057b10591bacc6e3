package window_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/window"
)

func TestWindowAgreesWithAListOfAllEvents(t *testing.T) {
	for _, size := range []int{1, 2, 10} {
		w, random := window.New[int](time.Duration(size)*time.Second, size), rand.New(rand.NewPCG(1, 2))
		at := func(second int) mono.Time { return mono.Time(second) * mono.Time(time.Second) }
		events, second := map[int]int{}, 1000
		for range 500 {
			second += random.IntN(2) * random.IntN(size+3)
			*w.Current(at(second))++
			events[second]++

			var got, want []int
			for bucket := range w.All(at(second)) {
				got = append(got, *bucket)
			}
			for then := second - size + 1; then <= second; then++ {
				want = append(want, events[then])
				require.Equal(t, events[then], *w.At(at(second), at(then)))
			}
			require.Equal(t, want, got)
			require.Nil(t, w.At(at(second), at(second-size)))
		}
	}
}
