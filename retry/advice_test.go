package retry_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/retry"
)

func TestAdviceOnALostAttemptDoesNotStopAResume(t *testing.T) {
	testkit.Protocols(t, func(t *testing.T, p testkit.Protocol) {
		o := newOrigin(t, p, breaks(cut, honest), honest)
		// A breaker leaves this when an attempt fails while its backup or hedge goes on to succeed.
		advised := call.Wrap(o.base, func(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
			a.Call().Notes().Advise(outage.Congested)
			return a.Send(next)
		})
		got := testkit.Do(retry.New(retry.Config{}).Wrap(advised), testkit.Request(t.Context(), http.MethodGet, o.url, nil))
		require.NoError(t, got.Err)
		assertBytes(t, object, got.Body)
	})
}
