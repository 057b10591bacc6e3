package rules

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/fallback"
	"github.com/seawall/seawall/hedge"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/retry"
	"github.com/seawall/seawall/seawalltest"
)

func TestFallbackOfASecondAttemptWaitsForTheFirst(t *testing.T) {
	overlapping := map[string]func() policies.Policy{
		"backup": func() policies.Policy { return retry.New(retry.Config{BackupAfter: 10 * time.Second}) },
		"hedge":  func() policies.Policy { return hedge.After(10 * time.Second) },
	}
	firsts := map[string]seawalltest.Answer{"real": seawalltest.OK("real"), "stub": seawalltest.Reset()}
	for name, policy := range overlapping {
		for want, first := range firsts {
			testkit.Bubble(t, name+"/"+want, func(t *testing.T) {
				up := seawalltest.New(first.After(15*time.Second), seawalltest.Status(http.StatusServiceUnavailable))
				stub := fallback.Static(http.StatusOK, "text/plain", []byte("stub"))
				resp, err := policy().Wrap(stub.Wrap(up)).RoundTrip(testkit.Request(t.Context(), http.MethodGet, testkit.URL, nil))
				require.NoError(t, err)
				defer resp.Body.Close()
				got, err := io.ReadAll(resp.Body)
				require.NoError(t, err)
				assert.Equal(t, want, string(got))
				assert.Equal(t, want == "stub", fallback.Used(resp))
			})
		}
	}
}

// Attempts that overlap may each get a fallback's answer, and the one returned need not be the latest.
func TestEarlierFallbackAnswerKeepsItsMark(t *testing.T) {
	twice := call.Wrap(seawalltest.New(), func(a *call.Attempt, _ http.RoundTripper) (*http.Response, error) {
		earlier := a.Substitute(&http.Response{StatusCode: http.StatusOK})
		_ = a.Substitute(&http.Response{StatusCode: http.StatusOK}).Body.Close()
		return earlier, nil
	})
	resp, err := twice.RoundTrip(testkit.Request(t.Context(), http.MethodGet, testkit.URL, nil))
	require.NoError(t, err)
	defer resp.Body.Close()
	assert.True(t, fallback.Used(resp))
}

func TestRefusedBackupIsNoAnswerToACallThatHasEnded(t *testing.T) {
	for _, want := range []error{context.Canceled, context.DeadlineExceeded} {
		testkit.Bubble(t, want.Error(), func(t *testing.T) {
			ctx, stop := context.WithTimeout(t.Context(), 13*time.Second)
			defer stop()
			if want == context.Canceled { //nolint:errorlint // it is the very value
				time.AfterFunc(12*time.Second, stop)
			}
			up := seawalltest.New(seawalltest.OK("report").After(15*time.Second), seawalltest.Status(http.StatusUnauthorized).Body("nonce spent"))
			resp, err := retry.New(retry.Config{BackupAfter: 10 * time.Second}).Wrap(up).RoundTrip(testkit.Request(ctx, http.MethodGet, testkit.URL, nil))
			if resp != nil {
				defer resp.Body.Close()
			}
			require.ErrorIs(t, err, want)
			assert.Equal(t, 2, up.Count())
		})
	}
}
