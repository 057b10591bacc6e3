// Package delivery judges how far one attempt got, which decides whether a
// write may be sent again.
package delivery

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/hints"
	"github.com/seawall/seawall/internal/httpquirk"
)

// State is how far a request may have got.
type State int32

// The states, from the least to the greatest.
const (
	NotSent    State = iota // it provably reached no server
	TurnedAway              // a server has said that it did not act on it
	MaybeActedOn
)

// A Trace counts what a transport reports of its connections during one attempt.
// A nil Trace stands for a transport that reported nothing.
type Trace struct {
	hooks  httptrace.ClientTrace
	sought atomic.Bool
	conns  atomic.Int32
	others atomic.Int32 // those of conns that an inner Trace has accounted for

	askedClose atomic.Bool // the request, as it was written, asks the server to close the connection

	writing  atomic.Bool   // the headers are out, and the transport has yet to report on the body
	cutOff   atomic.Bool   // it gave up on the body part-way
	written  chan struct{} // closed when it first reports
	reported atomic.Bool
}

// Start returns a context under which a transport reports to t. upload is true for
// a request whose body may still be on its way when the answer comes.
func (t *Trace) Start(ctx context.Context, upload bool) context.Context {
	if upload {
		t.written = make(chan struct{})
		t.hooks.WroteHeaders = func() { t.writing.Store(true) }
		t.hooks.WroteRequest = t.wroteRequest
	}
	t.hooks.GetConn = func(string) { t.sought.Store(true) }
	t.hooks.GotConn = func(httptrace.GotConnInfo) { t.conns.Add(1) }
	t.hooks.WroteHeaderField = t.wroteHeaderField
	return httptrace.WithClientTrace(ctx, &t.hooks)
}

// wroteHeaderField sees what no request shows: DisableKeepAlives, and the changes of middleware.
func (t *Trace) wroteHeaderField(name string, values []string) {
	if strings.EqualFold(name, "Connection") && slices.ContainsFunc(values, saysClose) {
		t.askedClose.Store(true)
	}
}

func (t *Trace) wroteRequest(info httptrace.WroteRequestInfo) {
	t.cutOff.Store(info.Err != nil)
	t.writing.Store(false)
	if t.reported.CompareAndSwap(false, true) {
		close(t.written)
	}
}

// reportDelay is how late a transport's report may be that it has written a
// request. It writes on another goroutine, which the answer can overtake.
const reportDelay = 50 * time.Millisecond

// partlyWritten reports whether the request's body has provably not all gone out.
func (t *Trace) partlyWritten() bool {
	if t == nil || t.written == nil {
		return false
	}
	select {
	case <-t.written:
	case <-time.After(reportDelay):
	}
	return t.writing.Load() || t.cutOff.Load()
}

// Exclude takes the connections of inner, which are accounted for, out of t. Either may be nil.
func (t *Trace) Exclude(inner *Trace) {
	if t != nil && inner != nil {
		t.others.Add(inner.conns.Load())
		t.sought.Store(false)
	}
}

// Connections returns how many connections the transport got.
func (t *Trace) Connections() int {
	if t == nil {
		return 0
	}
	return int(t.conns.Load() - t.others.Load())
}

// Judge returns how far an attempt under ctx got, given that it ended with resp or err.
func (t *Trace) Judge(ctx context.Context, resp *http.Response, err error) State {
	switch conns := t.Connections(); {
	case err != nil && conns == 0 && ((t != nil && t.sought.Load()) || stayedLocal(ctx, err)):
		return NotSent
	// A second connection means that the transport resent the request on its
	// own, and the answer speaks for the last copy only.
	case conns <= 1 && (t.turnsAway(resp) || (err != nil && httpquirk.StreamRefused(err))):
		return TurnedAway
	}
	return MaybeActedOn
}

// stayedLocal reports whether err is this attempt's own rejection. That of
// another call can come here too, as the cause that ctx was cancelled with.
func stayedLocal(ctx context.Context, err error) bool {
	cause := context.Cause(ctx)
	return (fault.IsLocal(err) && !fault.IsFromAnotherCall(err) && !fault.IsLocal(cause)) ||
		(errors.Is(err, fault.ErrQueued) && !errors.Is(cause, fault.ErrQueued))
}

// turnsAway reports whether resp shows that the server did not act on the
// request. A status alone does not: a handler may give any after it has run.
func (t *Trace) turnsAway(resp *http.Response) bool {
	if resp == nil || resp.StatusCode < http.StatusBadRequest {
		return false
	}
	if retry, said := hints.ShouldRetry(resp); said {
		return retry
	}
	if resp.StatusCode == http.StatusRequestTimeout {
		// A server closes the connection whenever the request asks it to, so that says nothing.
		return (resp.Close && !t.askedToClose(resp.Request)) || t.partlyWritten()
	}
	return hints.IsExplicitThrottle(resp)
}

func (t *Trace) askedToClose(req *http.Request) bool {
	if t != nil && t.askedClose.Load() {
		return true
	}
	return req != nil && (req.Close || slices.ContainsFunc(req.Header["Connection"], saysClose))
}

func saysClose(options string) bool { return strings.Contains(strings.ToLower(options), "close") }

// OfOutcome is Judge for an attempt that was not traced.
func OfOutcome(ctx context.Context, resp *http.Response, err error) State {
	return (*Trace)(nil).Judge(ctx, resp, err)
}

// Of judges an attempt at req by its outcome alone, for a request that is in no call.
func Of(req *http.Request, resp *http.Response, err error) State {
	if req.Response != nil { // a server has answered the hop before
		return MaybeActedOn
	}
	return OfOutcome(req.Context(), resp, err)
}
