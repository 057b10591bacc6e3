package retry_test

import (
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/retry"
	"github.com/seawall/seawall/seawalltest"
)

// A server may refuse a backup just because it is one: the work is under way, or the nonce or link is spent.
func TestRefusedBackupLeavesTheFirstAttemptToAnswer(t *testing.T) {
	for _, status := range []int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusConflict, http.StatusGone, http.StatusLocked} {
		testkit.Bubble(t, strconv.Itoa(status), func(t *testing.T) {
			up := seawalltest.New(seawalltest.OK("report").After(15*time.Second), seawalltest.Status(status))
			resp, err := retry.New(retry.Config{BackupAfter: 10 * time.Second}).Wrap(up).RoundTrip(testkit.Request(t.Context(), http.MethodGet, testkit.URL, nil))
			require.NoError(t, err)
			defer resp.Body.Close()
			assert.Equal(t, http.StatusOK, resp.StatusCode)
		})
	}
}

func TestRefusedBackupIsTheAnswerIfTheFirstAttemptFails(t *testing.T) {
	testkit.Bubble(t, "404", func(t *testing.T) {
		up := seawalltest.New(seawalltest.Status(http.StatusGatewayTimeout).After(time.Minute), seawalltest.Status(http.StatusNotFound), seawalltest.OK(""))
		resp, err := retry.New(retry.Config{BackupAfter: 10 * time.Second}).Wrap(up).RoundTrip(testkit.Request(t.Context(), http.MethodGet, testkit.URL, nil))
		require.NoError(t, err)
		defer resp.Body.Close()
		assert.Equal(t, http.StatusNotFound, resp.StatusCode)
	})
}
