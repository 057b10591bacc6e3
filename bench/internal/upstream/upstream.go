// Package upstream has the servers that calls are timed against. All give
// the same small answer.
package upstream

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
)

const payload = `{"id":42,"title":"The Sea, the Sea","rating":4.5,"reviews":1287}`

var header = http.Header{"Content-Type": {"application/json"}}

// Func is a function that is an http.RoundTripper.
type Func func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f Func) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// Stub answers 200 from memory, whatever the host.
var Stub = Func(func(req *http.Request) (*http.Response, error) { return Answer(req, http.StatusOK), nil })

// Watcher is Stub, except that it follows the request's context as net/http does.
var Watcher = Func(func(req *http.Request) (*http.Response, error) {
	ctx, stop := context.WithCancelCause(req.Context())
	defer stop(nil)
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	default:
		return Stub(req)
	}
})

type body struct{ strings.Reader }

func (*body) Close() error { return nil }

// Answer returns a response to req, with a body.
func Answer(req *http.Request, status int) *http.Response {
	b := new(body)
	b.Reset(payload)
	return &http.Response{
		StatusCode: status, Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: header, ContentLength: int64(len(payload)), Body: b, Request: req,
	}
}

// Loopback is an HTTP/1.1 server that counts its connections.
type Loopback struct {
	*httptest.Server
	Accepted, Open atomic.Int64
}

// NewLoopback starts a server on a loopback port.
func NewLoopback() *Loopback {
	l := new(Loopback)
	l.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Content-Type"] = header["Content-Type"]
		_, _ = io.WriteString(w, payload)
	}))
	l.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		switch state {
		case http.StateNew:
			l.Accepted.Add(1)
			l.Open.Add(1)
		case http.StateClosed:
			l.Open.Add(-1)
		}
	}
	l.Start()
	return l
}

// A Caller makes calls as an application would. It is for one goroutine.
type Caller struct{ buffer [2 * len(payload)]byte }

// Do sends req, reads the body to its end and closes it. Anything but a 200
// with the whole answer is an error.
func (c *Caller) Do(client *http.Client, req *http.Request) error {
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	// io.Copy would let an unwrapped body skip Read, by its WriteTo.
	length := 0
	for err == nil {
		var n int
		n, err = resp.Body.Read(c.buffer[:])
		length += n
	}
	switch {
	case err != io.EOF: //nolint:errorlint // Read returns it bare
		return err
	case resp.StatusCode != http.StatusOK || length != len(payload):
		return fmt.Errorf("got status %d and %d bytes", resp.StatusCode, length)
	}
	return nil
}
