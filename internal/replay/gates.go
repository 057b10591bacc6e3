package replay

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/httpquirk"
)

// copies reports whether getBody is known to return independent readers.
func copies(getBody func() (io.ReadCloser, error)) bool {
	return httpquirk.FromNewRequest(getBody) || httpquirk.SameCode(getBody, meteredGetBody{}.copy)
}

// gates guards a GetBody that may only rewind the reader that it returned last
// time, as connect-go's does. A transport can still be reading that after an
// early response, and would take bytes from the next attempt.
type gates struct {
	getBody func() (io.ReadCloser, error)

	mu      sync.Mutex
	attempt int     // the latest
	open    []*gate // its readers
}

func (g *gates) add(body io.ReadCloser) *gate {
	added := &gate{body: body, close: sync.OnceValue(body.Close), reading: make(chan struct{}, 1)}
	g.open = append(g.open, added)
	return added
}

func (g *gates) reopen(alone bool) (io.ReadCloser, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.shut(alone) || len(g.open) > 0 {
		return nil, ErrNotReplayable
	}
	g.attempt++
	return g.another()
}

// forLatest returns a GetBody that leaves the latest attempt's unfinished
// readers alone, as the caller's own would.
func (g *gates) forLatest() func() (io.ReadCloser, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	attempt := g.attempt
	return func() (io.ReadCloser, error) {
		g.mu.Lock()
		defer g.mu.Unlock()
		if attempt != g.attempt || !g.shut(false) {
			return nil, ErrNotReplayable
		}
		return g.another()
	}
}

func (g *gates) another() (io.ReadCloser, error) {
	body, err := g.getBody()
	if err != nil {
		return nil, err
	}
	return g.add(body), nil
}

// shut does away with all readers, or those that have ended, and reports whether it could.
func (g *gates) shut(all bool) bool {
	quiet := true
	g.open = slices.DeleteFunc(g.open, func(old *gate) bool {
		if !all && !old.ended.Load() {
			return false
		}
		quiet = quiet && old.shut()
		return quiet
	})
	return quiet
}

func (g *gates) release(abort bool) {
	if abort {
		g.mu.Lock()
		defer g.mu.Unlock()
		for _, reader := range g.open {
			_ = reader.Close()
		}
	}
}

type gate struct {
	body          io.ReadCloser
	close         func() error
	reading       chan struct{} // full during a Read
	ended, closed atomic.Bool
}

func (g *gate) Read(p []byte) (int, error) {
	g.reading <- struct{}{}
	defer func() { <-g.reading }()
	if g.closed.Load() {
		return 0, http.ErrBodyReadAfterClose
	}
	n, err := g.body.Read(p)
	if err == io.EOF { //nolint:errorlint // Read returns it bare
		g.ended.Store(true)
	} else if !g.closed.Load() {
		err = blame(err)
	}
	return n, err
}

func (g *gate) Close() error {
	g.closed.Store(true)
	g.ended.Store(true)
	return g.close()
}

// shutTime is how long a Read may go on after Close before the body is given up on.
const shutTime = time.Second

// shut closes g, and reports whether nothing is reading through it any more.
func (g *gate) shut() bool {
	_ = g.Close()
	timer := time.NewTimer(shutTime)
	defer timer.Stop()
	select {
	case g.reading <- struct{}{}:
		<-g.reading
		return true
	case <-timer.C:
		return false
	}
}
