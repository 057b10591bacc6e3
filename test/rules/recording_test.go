package rules

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/retry"
)

type careless func(p []byte) (int, error)

func (f careless) Read(p []byte) (int, error) { return f(p) }

// streamThroughRetry returns what the transport read of body, which is recorded on its way.
func streamThroughRetry(body io.Reader) (sent []byte) {
	base := testkit.RoundTripFunc(func(req *http.Request) (*http.Response, error) {
		defer req.Body.Close()
		sent, _ = io.ReadAll(req.Body)
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})
	testkit.Do(seawall.NewTransport(base, retry.Immediately(1)), testkit.Request(bg, http.MethodPut, testkit.URL, body))
	return sent
}

func TestARecordingHoldsNothingOfAnEarlierStream(t *testing.T) {
	secret := func(p []byte) (int, error) { return copy(p, "secret"), io.EOF }
	unfilled := func([]byte) (int, error) { return len("secret"), io.EOF }
	for range 50 { // a sync.Pool may drop what it is given
		streamThroughRetry(careless(secret))
		require.False(t, bytes.Contains(streamThroughRetry(careless(unfilled)), []byte("secret")))
	}
}

// A reader that gives up on a context often leaves a goroutine behind, which fills p later.
func TestAReadThatGaveUpCannotWriteToALaterStream(t *testing.T) {
	for range 50 {
		var kept []byte
		streamThroughRetry(careless(func(p []byte) (int, error) {
			kept = p
			return 0, io.ErrNoProgress
		}))
		sent := streamThroughRetry(careless(func(p []byte) (int, error) {
			n := copy(p, "public")
			copy(kept, "secret")
			return n, io.EOF
		}))
		require.Equal(t, "public", string(sent))
	}
}
