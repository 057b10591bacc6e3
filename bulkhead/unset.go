package bulkhead

import (
	"fmt"
	"net/http"
	"sync/atomic"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/holding"
	"github.com/seawall/seawall/internal/lazy"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/outage"
	"github.com/seawall/seawall/policies"
)

// A defaultLimit serves a bulkhead whose limit is not set. It has no slots: it
// counts the calls that await headers, and binds only on a host that has gone silent.
type defaultLimit struct {
	outage.Limit
	times atomic.Pointer[outage.Times] // nil until a call comes that no breaker is timing
}

func (b *Bulkhead) serveUnset(a *call.Attempt, next http.RoundTripper) (resp *http.Response, err error) {
	if !b.unset.Enter() {
		if err := b.admitToCrowd(a); err != nil {
			return nil, err
		}
	}
	defer func() { b.unset.End(resp != nil) }()
	if a.Call().Notes().Times() == nil {
		return b.unset.sendTimed(a, next)
	}
	return a.Send(next)
}

// sendTimed is for a call that no breaker is timing.
func (l *defaultLimit) sendTimed(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
	times, began, outcome := lazy.Get(&l.times), mono.Now(), outage.NoVerdict
	times.Begin(began)
	defer func() { times.End(began, mono.Now(), outcome) }()
	resp, err := a.Send(next)
	outcome = holding.OutcomeOf(a, nil, resp, err)
	return resp, err
}

// admitToCrowd decides on a call that would take the count past the limit.
func (b *Bulkhead) admitToCrowd(a *call.Attempt) error {
	c, times := holding.CallOf(a), a.Call().Notes().Times()
	if times == nil {
		times = lazy.Get(&b.unset.times)
	}
	decision, w := b.unset.Admit(mono.Now(), &c, times)
	if w != nil {
		pass, err := holding.Holder{Policy: kind, Name: b.Config().Name, Leave: b.unset.Leave}.Wait(a, w)
		if err != nil {
			return err
		}
		decision = pass.Decision
	}
	if decision.Rejects() {
		return a.Reject(&policies.Error{Policy: kind, Name: b.Config().Name, Detail: silentHost, RetryAfter: outage.TrialEvery, Err: ErrFull})
	}
	b.unset.Sent()
	return nil
}

var silentHost = fmt.Sprintf("full (%d calls await a host that has gone silent; set MaxConcurrent for another limit)", outage.LimitCalls)
