package replay

import (
	"io"
	"net/http"
	"sync/atomic"
	"time"
)

// Meter returns a body that reads from body and can be replayed in the same
// ways. It calls progress, unless that is nil, whenever it gets bytes, wraps
// body's own errors in a *BrokenError, and closes body once at most.
func Meter(body io.ReadCloser, progress func()) *Metered {
	return &Metered{body: body, progress: progress}
}

// MeterStream returns req, or a copy if its body is a stream whose failure
// would otherwise be blamed on the server.
func MeterStream(req *http.Request) *http.Request {
	if _, metered := req.Body.(*Metered); metered || req.GetBody != nil || !HasBody(req) {
		return req
	}
	streamed := *req
	streamed.Body = &Metered{body: req.Body, stream: true}
	return &streamed
}

// A BrokenError came from the caller's request body, and is no fault of the server's.
type BrokenError struct{ Err error }

func (e *BrokenError) Error() string { return e.Err.Error() }
func (e *BrokenError) Unwrap() error { return e.Err }

// Metered is the body that Meter returns.
type Metered struct {
	body            io.ReadCloser
	progress        func()
	stream          bool // no GetBody can reopen body
	blocked, closed atomic.Bool
	drained         atomic.Bool // body has returned io.EOF
}

// Blocked reports whether the transport is waiting for the caller's body.
func (m *Metered) Blocked() bool { return m.blocked.Load() }

// Stride is the most that one Read takes while progress is watched. HTTP/2 asks
// for up to 512 KiB, which a slow link cannot send within a timeout.
const Stride = 32 << 10

// Read implements io.Reader.
func (m *Metered) Read(p []byte) (int, error) {
	m.blocked.Store(true)
	defer m.blocked.Store(false)
	if m.closed.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	if m.progress != nil {
		p = p[:min(len(p), Stride)]
	}
	n, err := m.body.Read(p)
	if err == io.EOF {
		m.drained.Store(true)
	}
	return m.count(n, err)
}

func (m *Metered) count(n int, err error) (int, error) {
	if n > 0 && m.progress != nil {
		m.progress()
	}
	if !m.closed.Load() { // after Close, the error is only a result of whatever made the transport give up
		err = blame(err)
	}
	return n, err
}

// broke reports whether err, from a Read, is a failure. One that only wraps io.EOF is.
func broke(err error) bool { return err != nil && err != io.EOF } //nolint:errorlint // Read returns it bare

// blame returns the error of a Read of the caller's body, as a *BrokenError unless it is nil or io.EOF.
func blame(err error) error {
	if _, wrapped := err.(*BrokenError); !broke(err) || wrapped { //nolint:errorlint // Read returns it bare
		return err
	}
	return &BrokenError{err}
}

// Close implements io.Closer.
func (m *Metered) Close() error {
	if m.closed.Swap(true) {
		return nil
	}
	if !m.stream || m.drained.Load() {
		return m.body.Close()
	}
	// Closing an HTTP/1 handler's r.Body waits for a Read under way, and then
	// reads on. A visitor who has paused would hold up the call.
	closed := make(chan error, 1)
	go func() { closed <- m.body.Close() }()
	if m.blocked.Load() {
		return nil
	}
	timer := time.NewTimer(closeTime)
	defer timer.Stop()
	select {
	case err := <-closed:
		return err
	case <-timer.C:
		return nil
	}
}

// closeTime is how long Close waits for a stream that has not reached its end.
const closeTime = 50 * time.Millisecond

func (m *Metered) rereadable() io.ReaderAt {
	if at := rereadable(m.body); at != nil {
		return meteredAt{m, at}
	}
	return nil
}

type meteredAt struct {
	meter *Metered
	at    io.ReaderAt
}

func (m meteredAt) ReadAt(p []byte, offset int64) (int, error) {
	return m.meter.count(m.at.ReadAt(p, offset))
}

// MeterGetBody returns a GetBody that meters the bodies of getBody.
func MeterGetBody(getBody func() (io.ReadCloser, error), progress func()) func() (io.ReadCloser, error) {
	if copies(getBody) {
		return meteredGetBody{getBody, progress}.copy
	}
	return meteredGetBody{getBody, progress}.get
}

type meteredGetBody struct {
	getBody  func() (io.ReadCloser, error)
	progress func()
}

// copy is get under the name that copies knows.
func (m meteredGetBody) copy() (io.ReadCloser, error) { return m.get() }

func (m meteredGetBody) get() (io.ReadCloser, error) {
	body, err := m.getBody()
	if err != nil {
		return nil, err
	}
	return Meter(body, m.progress), nil
}
