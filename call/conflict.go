package call

import (
	"fmt"
	"net/http"

	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/idempotent"
	"github.com/seawall/seawall/internal/redact"
	"github.com/seawall/seawall/policies"
)

// A doubt is the first attempt at a write that failed and yet may have been applied.
type doubt struct {
	attempt int32
	status  int
	err     error
}

// noteDoubt records a's outcome if it is such a failure. Each layer that the
// attempt returns through tells it again, so the outermost account stands.
func (a *Attempt) noteDoubt(resp *http.Response, err error) {
	c := a.call
	if first := c.readExtras().doubt.Load(); (first == nil || first.attempt == a.number) &&
		!idempotent.Safe(a.req.Method) && c.MaybeActedOn() && a.Outcome(resp, err) == policies.Failure {
		c.writeExtras().doubt.CompareAndSwap(first, &doubt{a.number, body.Status(resp), err})
	}
}

// IsConflict reports whether resp is a 409 or 412 to a write, which another
// attempt of the same call could have caused. resp may be nil.
func (a *Attempt) IsConflict(resp *http.Response) bool {
	status := body.Status(resp)
	return (status == http.StatusConflict || status == http.StatusPreconditionFailed) &&
		!idempotent.Safe(a.req.Method) && !FromFallback(resp)
}

// StillRunning reports whether resp says that the server is yet at work on an
// earlier attempt, which is what a 409 means to a request with an idempotency key.
func (a *Attempt) StillRunning(resp *http.Response) bool {
	return body.Status(resp) == http.StatusConflict && a.call.readExtras().doubt.Load() != nil && idempotent.HasKey(a.req)
}

// refuseOwnConflict replaces a conflict that an earlier attempt may have caused with an error.
// If that attempt came before a, this is left to the policy further out that made
// both, which may want to ask again.
func (a *Attempt) refuseOwnConflict(resp *http.Response, err error) (*http.Response, error) {
	first := a.call.readExtras().doubt.Load()
	if first == nil || first.attempt < a.number || !a.IsConflict(resp) {
		return resp, err
	}
	a.Discard(resp)
	cause, failure := policies.ErrOutcomeUnknown, fmt.Sprint("status ", first.status)
	if first.err != nil {
		cause, failure = fmt.Errorf("%w: %w", cause, first.err), redact.Text(first.err)
	}
	return nil, a.Explain(&policies.Error{Policy: "request", Err: cause, Detail: fmt.Sprintf(
		"has an unknown outcome: attempt %d may have been applied (%s), and may be why a later one got status %d",
		first.attempt, failure, resp.StatusCode)})
}
