package call

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/mono"
)

// An EndHook is told, once, that a response's body has ended. err is what broke
// it, or nil if it was read to its end or closed. A Read that is still blocked
// when time has run out breaks it, even if a Close is what ends that Read.
type EndHook interface{ BodyEnded(err error) }

// EndFunc is a function that is an EndHook.
type EndFunc func(err error)

// BodyEnded calls f.
func (f EndFunc) BodyEnded(err error) { f(err) }

// HasBody reports whether the call goes on after resp's headers. It is false for a nil resp.
func (a *Attempt) HasBody(resp *http.Response) bool { return !body.Empty(a.req, resp) }

// OnEnd tells hook when resp's body ends, or at once if there is none. The hooks
// of inner policies run first. Trailers still arrive, and a 101 stays writable.
func (a *Attempt) OnEnd(resp *http.Response, hook EndHook) {
	if !a.HasBody(resp) {
		hook.BodyEnded(nil)
		return
	}
	a.bodyOf(resp).hooks.add(hook)
}

// Hold is OnEnd for something that must be given back even if the caller never
// closes the body: it also tells hook, with a nil error, when the context ends.
func (a *Attempt) Hold(resp *http.Response, hook EndHook) {
	h := &hold{hook: hook}
	if a.HasBody(resp) {
		h.link.Listen(a.ctx, h)
	}
	a.OnEnd(resp, h)
}

type hold struct {
	hook EndHook
	link cancel.Link
	told atomic.Bool
}

func (h *hold) Cancelled() { h.tell(nil) }

func (h *hold) BodyEnded(err error) {
	h.link.Stop()
	h.tell(err)
}

func (h *hold) tell(err error) {
	if h.told.CompareAndSwap(false, true) {
		h.hook.BodyEnded(err)
	}
}

// Discard closes a response that will not be returned, which may be nil. It
// first reads up to 256 KiB, for up to 100 ms, so that the connection can be reused.
func (a *Attempt) Discard(resp *http.Response) { body.Discard(a.ctx, resp) }

// SetAside is Discard for a response that may be returned after all. It frees
// the connection and the slots, and reports whether resp now has its whole body in memory.
func (a *Attempt) SetAside(resp *http.Response) bool {
	if resp == nil || body.Upgraded(resp) {
		body.Close(resp)
		return false
	}
	if !a.HasBody(resp) {
		body.Close(resp)
		resp.Body = http.NoBody
		return true
	}
	rest, whole := body.Salvage(a.ctx, resp.Body)
	resp.Body = io.NopCloser(rest)
	return whole
}

// ReadAhead is SetAside for a policy that cannot wait: it reads up to 256 KiB in
// the background. Use the response that it returns in place of resp.
func (a *Attempt) ReadAhead(resp *http.Response) *http.Response {
	if !a.HasBody(resp) {
		return resp
	}
	fromFallback := FromFallback(resp)
	if resp = body.ReadAhead(resp); fromFallback {
		return a.Substitute(resp)
	}
	return resp
}

// A responseBody is the one wrapper of a response's body. It runs the end hooks
// and tells the limits when a Read is blocked.
type responseBody struct {
	body    io.ReadCloser
	attempt *Attempt // the innermost that it serves
	hooks   hookList

	idle    time.Duration         // the shortest BodyIdle of its limits, or 0
	reading atomic.Int64          // the mono.Time when the Read under way began, untimed, or 0
	expired atomic.Pointer[scope] // the limit that has cut it off
	ended   atomic.Bool

	upgraded bool // it is a connection, which outlives the attempt's context
	abandons bool // one of its limits has Abandon
}

// bodyOf returns resp's wrapper. It needs a new one if there is none yet, or if
// a policy has put a reader of its own around it. It changes resp itself,
// because that is where the transport will put the trailers.
func (a *Attempt) bodyOf(resp *http.Response) *responseBody {
	c := a.call
	b, wrapped := resp.Body.(*responseBody)
	if u, ok := resp.Body.(*upgradedBody); ok {
		b, wrapped = u.responseBody, true
	}
	if wrapped && b.attempt.call == c && !b.ended.Load() {
		return b
	}
	if b = &c.spareBody; !c.set(spareBodyTaken) {
		b = new(responseBody)
	}
	b.body, b.attempt, resp.Body = resp.Body, a, b
	if b.upgraded = body.Upgraded(resp); b.upgraded {
		if conn, ok := b.body.(io.Writer); ok {
			resp.Body = &upgradedBody{b, conn}
		}
	}
	return b
}

// unwrapped returns rc without the wrappers of calls. To close that breaks the next Read
// too, whereas to close a wrapper between two Reads tells its hooks that all went well.
func unwrapped(rc io.ReadCloser) io.ReadCloser {
	for {
		b, ok := rc.(*responseBody)
		if !ok {
			return rc
		}
		rc = b.body
	}
}

func (b *responseBody) Read(p []byte) (n int, err error) {
	if b.expired.Load() != nil {
		return 0, b.stop(ErrTimeout)
	}
	if b.abandons {
		b.beginAbandonableRead()
	} else {
		b.beginRead()
	}
	if n, err = b.body.Read(p); err != nil {
		return n, b.stop(err)
	}
	b.reading.Store(0)
	return n, nil
}

// stop ends the body because a Read has met err, and returns the error for the reader.
func (b *responseBody) stop(err error) error {
	first := b.end() // while the Read still shows, or a Close in between would report no break
	b.reading.Store(0)
	if s := b.expired.Load(); s != nil { // even after io.EOF, which may be how the base gives up
		err = s.bodyError()
	}
	broke := err
	if err == io.EOF { //nolint:errorlint // Read returns it bare
		broke = nil
	}
	if first {
		b.hooks.run(broke)
	}
	return err
}

// untimed stands in responseBody.reading for a Read that has no BodyIdle, or began before the
// call was watched, which saves reading the clock. BodyIdle then counts from when it is watched.
const untimed = 1

// beginRead notes that a Read is under way, and starts the clock of BodyIdle.
func (b *responseBody) beginRead() {
	if b.idle == 0 {
		b.reading.Store(untimed)
		return
	}
	c := b.attempt.call
	if !c.has(watched) {
		if b.reading.Store(untimed); !c.has(watched) { // again, since watch may have looked just before the Store
			return
		}
	}
	now := mono.Now()
	b.reading.Store(int64(now))
	c.ringBy(now, now.Add(b.idle))
}

// Close ends the body first, so that a Read which it interrupts is not a break.
func (b *responseBody) Close() error {
	if broke := b.overdueRead(); b.end() {
		defer b.hooks.run(broke)
	}
	return b.body.Close()
}

// overdueRead returns the error of a Read that has outlasted its attempt's time, or nil. A limit
// beyond middleware can end such a Read only by Close, and so can an SDK that watches its context.
func (b *responseBody) overdueRead() error {
	if ctx := b.attempt.ctx; b.reading.Load() != 0 && !b.upgraded && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return cancel.Err(ctx)
	}
	return nil
}

func (b *responseBody) end() bool { return !b.ended.Load() && b.ended.CompareAndSwap(false, true) }

// A hookList holds end hooks, the innermost first. Those of Standard fit
// without an allocation, and each further three take one.
type hookList struct {
	first [3]EndHook
	rest  *hookList
}

func (l *hookList) add(hook EndHook) {
	for i := range l.first {
		if l.first[i] == nil {
			l.first[i] = hook
			return
		}
	}
	if l.rest == nil {
		l.rest = new(hookList)
	}
	l.rest.add(hook)
}

func (l *hookList) run(err error) {
	for ; l != nil; l = l.rest {
		for i := 0; i < len(l.first) && l.first[i] != nil; i++ {
			l.first[i].BodyEnded(err)
		}
	}
}

// An upgradedBody is the connection that a 101 hands over.
type upgradedBody struct {
	*responseBody
	io.Writer
}

// CloseWrite half-closes the connection, as httputil.ReverseProxy expects to.
func (u *upgradedBody) CloseWrite() error {
	if conn, ok := u.Writer.(interface{ CloseWrite() error }); ok {
		return conn.CloseWrite()
	}
	return http.ErrNotSupported
}
