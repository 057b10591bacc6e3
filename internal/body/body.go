// Package body tells what kind of body a response has, and disposes of the
// responses that are not returned.
package body

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/seawall/seawall/internal/httpquirk"
)

// Empty reports whether the call that returned resp is over already.
func Empty(req *http.Request, resp *http.Response) bool {
	if resp == nil || resp.Body == nil || resp.Body == http.NoBody || req.Method == http.MethodHead {
		return true
	}
	bodiless := resp.StatusCode == http.StatusNoContent || resp.StatusCode == http.StatusNotModified
	if resp.ProtoMajor == 2 {
		// The stream may be open yet, for trailers.
		return (bodiless || resp.ContentLength == 0) && httpquirk.IsHTTP2NoBody(resp.Body)
	}
	return bodiless
}

// Upgraded reports whether resp's body is a connection in another protocol.
func Upgraded(resp *http.Response) bool { return resp.StatusCode == http.StatusSwitchingProtocols }

// Tunnel reports whether resp's body is one half of the tunnel that req asked for.
func Tunnel(req *http.Request, resp *http.Response) bool {
	return req.Method == http.MethodConnect && resp.StatusCode/100 == 2
}

// Redirect reports whether http.Client may follow resp with another request.
func Redirect(resp *http.Response) bool {
	return resp.StatusCode/100 == 3 && resp.Header.Get("Location") != ""
}

var streamTypes = [...]string{"text/event-stream", "application/grpc", "application/connect+", "multipart/x-mixed-replace"}

// Stream reports whether resp is a stream of events, which may rightly fall silent.
func Stream(resp *http.Response) bool {
	types := resp.Header["Content-Type"]
	if len(types) == 0 {
		return false
	}
	for _, prefix := range streamTypes {
		if t := types[0]; len(t) >= len(prefix) && strings.EqualFold(t[:len(prefix)], prefix) {
			return true
		}
	}
	return false
}

// Past these bounds, a new connection is cheaper than saving the old one.
const (
	drainBytes = 256 << 10
	drainTime  = 100 * time.Millisecond
)

// Discard closes resp, which may be nil, after a bounded attempt to read it to
// the end so that its HTTP/1 connection can be reused.
func Discard(ctx context.Context, resp *http.Response) {
	defer Close(resp)
	if resp == nil || resp.Body == nil || resp.Body == http.NoBody ||
		resp.ProtoMajor >= 2 || resp.ContentLength > drainBytes || Upgraded(resp) {
		return
	}
	drain(ctx, io.Discard, resp.Body)
}

var errDiscarded = errors.New("seawall: the rest of a failed response's body was discarded")

// Salvage closes body, and returns a reader of what was left of it if that
// could be had within the bounds of Discard. Otherwise the reader fails.
func Salvage(ctx context.Context, body io.ReadCloser) (_ io.Reader, whole bool) {
	defer body.Close()
	rest := new(bytes.Buffer)
	if !drain(ctx, rest, body) {
		return Broken(errDiscarded), false
	}
	return rest, true
}

// drain reports whether it copied all of body to w. If not, w may still be
// written to until body is closed.
func drain(ctx context.Context, w io.Writer, body io.Reader) bool {
	whole := make(chan bool, 1)
	go func() {
		_, err := io.CopyN(w, body, drainBytes+1)
		whole <- err == io.EOF //nolint:errorlint // an error that wraps it is a break
	}()
	timer := time.NewTimer(drainTime)
	defer timer.Stop()
	select {
	case ok := <-whole:
		return ok
	case <-timer.C:
	case <-ctx.Done():
	}
	return false
}

// Broken returns a body whose every Read fails with err.
func Broken(err error) io.ReadCloser { return broken{err} }

type broken struct{ err error }

func (b broken) Read([]byte) (int, error) { return 0, b.err }
func (broken) Close() error               { return nil }

// Close closes resp, which may be nil, unread.
func Close(resp *http.Response) {
	if resp != nil && resp.Body != nil {
		_ = resp.Body.Close()
	}
}

// Status returns resp's status code, or 0 if resp is nil.
func Status(resp *http.Response) int {
	if resp == nil {
		return 0
	}
	return resp.StatusCode
}
