package call

import (
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/seawall/seawall/internal/delivery"
	"github.com/seawall/seawall/internal/fault"
	"github.com/seawall/seawall/internal/idempotent"
	"github.com/seawall/seawall/internal/replay"
)

var (
	// ErrUnsafe says that another attempt could repeat a side effect.
	ErrUnsafe = errors.New("seawall: sending again could repeat a side effect")
	// ErrNotReplayable says that the request's body cannot be read from its start again.
	ErrNotReplayable = replay.ErrNotReplayable
)

// A series is the attempts that one policy makes at a request whose body needs help to be replayed.
type series struct {
	source *replay.Source
	req    *http.Request
	first  Attempt
	room   baggage

	// The body that was opened last, in case its attempt is never sent.
	opened    io.Closer
	openedFor int32
}

// Repeat runs send, which may make attempts one after another: first, and then
// those that first.Again returns. Meanwhile the body is kept for replay: by its
// GetBody, by its offset if it is a file, or else by recording up to 1 MiB.
//
// If a write fails and may have been applied, a 409 or 412 to a later attempt is
// not the answer, and Repeat returns policies.ErrOutcomeUnknown in its place.
func (a *Attempt) Repeat(send func(first *Attempt) (*http.Response, error)) (*http.Response, error) {
	if !replay.HasBody(a.req) {
		return a.refuseOwnConflict(send(a))
	}
	return a.refuseOwnConflict(a.keepBody(replay.Begin, send))
}

// Race is Repeat for attempts that overlap, which first.Beside returns.
func (a *Attempt) Race(send func(first *Attempt) (*http.Response, error)) (*http.Response, error) {
	return a.refuseOwnConflict(a.keepBody(replay.BeginConcurrent, send))
}

func (a *Attempt) keepBody(
	begin func(*http.Request) (*replay.Source, *http.Request), send func(*Attempt) (*http.Response, error),
) (resp *http.Response, err error) {
	source, req := begin(a.req)
	if source == nil {
		return send(a)
	}
	s := &series{source: source, req: a.req}
	first := &s.first
	first.inherit(a.ctx, a, req)
	first.repack(&s.room).series = s
	defer func() {
		if s.opened != nil && int(s.openedFor) > a.call.Attempts() {
			_ = s.opened.Close()
		}
		source.Release(resp == nil)
	}()
	return send(first)
}

// Idempotent reports whether the request may be sent again whatever became of
// it, because of its method or because the caller marked it. A mark lets one
// provider know a repeat, so it lapses once another may have the request.
func (a *Attempt) Idempotent() bool { return a.call.idempotent(a.ctx, a.req) }

func (c *Call) idempotent(ctx context.Context, req *http.Request) bool {
	return idempotent.Method(req.Method) ||
		(c.readExtras().elsewhere.Load() == 0 && (idempotent.HasKey(req) || c.isMarked(ctx, req)))
}

// SafeToResend reports whether another attempt cannot repeat a side effect: the
// request is Idempotent, or no attempt so far was acted on.
func (a *Attempt) SafeToResend() bool { return a.call.mayResend(a.ctx, a.req, a.call.delivery()) }

// mayResend decides whether req may be sent again, given how far the call's attempts got.
func (c *Call) mayResend(ctx context.Context, req *http.Request, furthest delivery.State) bool {
	// An earlier call may have delivered a repeat. Its sender means the same
	// provider to get it again, and no other.
	return c.idempotent(ctx, req) ||
		furthest != delivery.MaybeActedOn && (c.readExtras().elsewhere.Load() == 0 || !idempotent.MayBeRepeat(req))
}

// SafeToOverlap reports whether two attempts may be under way at once: the method
// is safe, or the caller used MarkIdempotent. The loser of two PUTs could land
// after the caller's next one, and two requests with one key conflict.
func (a *Attempt) SafeToOverlap() bool {
	return idempotent.Safe(a.req.Method) || (a.call.readExtras().elsewhere.Load() == 0 && a.call.isMarked(a.ctx, a.req))
}

func (c *Call) isMarked(ctx context.Context, req *http.Request) bool {
	return c.has(marked) || idempotent.Marked(ctx, req)
}

// SafeToResend serves policies.SafeToResend. Foreign middleware may be asking
// about an attempt that it has sent and not yet returned, which no record has.
func (a *attemptContext) SafeToResend(req *http.Request, resp *http.Response, err error) bool {
	c, furthest := a.call, a.call.delivery()
	if a.sending.Load() == outside && c.outside.Load() == 1 {
		furthest = max(delivery.State(c.furthest.Load()), a.carried().trace.Judge(a.ctx, resp, err))
	}
	return c.mayResend(req.Context(), req, furthest)
}

// Again returns the call's next attempt, with the same request and a fresh body.
// It cuts off the uploads of earlier attempts, so ask for it only when you mean
// to send it. The error is ErrUnsafe unless SafeToResend, or ErrNotReplayable.
// Once the client's factory is shutting down, it matches policies.ErrRejected.
func (a *Attempt) Again() (*Attempt, error) {
	if !a.SafeToResend() {
		return nil, ErrUnsafe
	}
	return a.AgainAnyway()
}

// AgainAnyway is Again for a policy that has its own proof that the request was
// not acted on, such as a 401, or whose user accepts a double delivery.
func (a *Attempt) AgainAnyway() (*Attempt, error) { return a.next((*replay.Source).Instead) }

// Beside is Again for an attempt that runs while others do. The error is
// ErrUnsafe unless SafeToOverlap. Fork the attempt to send it on another goroutine.
func (a *Attempt) Beside() (*Attempt, error) {
	if !a.SafeToOverlap() {
		return nil, ErrUnsafe
	}
	return a.next((*replay.Source).Another)
}

// Body returns another reader of the request's body, from its start, for a use
// other than an attempt. Close it before Repeat returns.
func (a *Attempt) Body() (io.ReadCloser, error) {
	req, err := a.lend((*replay.Source).Another)
	if err != nil {
		return nil, err
	}
	return req.Body, nil
}

type opener func(*replay.Source, *http.Request) (io.ReadCloser, error)

func (a *Attempt) next(open opener) (*Attempt, error) {
	if a.call.tracked().Draining() {
		return nil, fault.ErrClosed
	}
	req, err := a.reopen(open)
	if err != nil {
		return nil, err
	}
	b := a.derive(a.ctx, req)
	b.number = a.call.writeExtras().numbered.Add(1) + 1
	if s := a.carried().series; s != nil {
		s.opened, s.openedFor = req.Body, b.number
	}
	return b, nil
}

// reopen returns a's request with a fresh body.
func (a *Attempt) reopen(open opener) (*http.Request, error) {
	if !replay.HasBody(a.req) {
		return a.req, nil
	}
	s := a.carried().series
	if s == nil {
		s = &series{req: a.req}
	}
	fresh, err := open(s.source, s.req)
	if err != nil {
		return nil, ErrNotReplayable
	}
	req := *a.req
	req.Body, req.GetBody = fresh, s.source.GetBody(s.req)
	return &req, nil
}
