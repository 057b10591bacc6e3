package retry

import (
	"context"
	"io"
	"maps"
	"net/http"
	"sync"

	"github.com/seawall/seawall/internal/replay"
	"github.com/seawall/seawall/policies"
)

// A download is a response body that fetches its own remainder when it breaks.
type download struct {
	run  run // goes on counting the call's attempts
	rest extent
	err  error // what ended the current part; once over is set, the whole
	over bool

	mu     sync.Mutex // Close may interrupt Read
	part   io.ReadCloser
	stop   context.CancelFunc // ends the resumed attempts; nil until the first
	closed bool
}

// makeResumable puts a download in the place of r.resp's body, if it could be resumed.
func (r *run) makeResumable() {
	if req := r.first.Head(); r.NoResume || (req.Method != http.MethodGet && req.Method != "") || replay.HasBody(req) {
		return
	}
	rest, ok := extentOf(r.resp)
	if ok && r.first.HasBody(r.resp) && r.resp.Header.Get("Accept-Ranges") != "none" {
		d := &download{run: *r, rest: rest, part: r.resp.Body}
		d.run.earlierResp, d.run.earlierErr = nil, nil
		d.run.first = r.first.WithContext(r.first.Context())
		r.resp.Body = d
	}
}

func (d *download) Read(p []byte) (int, error) {
	for !d.over {
		if d.err == nil {
			n := d.readPart(p)
			// Bytes in hand go to the caller now, and the next Read mends the break.
			if d.err == nil || (n > 0 && d.err != io.EOF) { //nolint:errorlint // Read returns it bare
				return n, nil
			}
			if d.err == io.EOF { //nolint:errorlint // as above
				d.end()
				return n, io.EOF
			}
		}
		if d.err = d.resume(d.err); d.err != nil {
			d.end()
		}
	}
	return 0, d.err
}

func (d *download) readPart(p []byte) (n int) {
	n, d.err = d.part.Read(p)
	d.rest.next += int64(n)
	if d.run.resuming && d.err == io.EOF && d.rest.next != d.rest.end { //nolint:errorlint // Read returns it bare
		d.err = io.ErrUnexpectedEOF
	}
	return n
}

func (d *download) end() {
	d.over = true
	if d.stop != nil {
		d.stop()
	}
}

// resume replaces the part that ended in broke, or returns the error for the reader.
func (d *download) resume(broke error) error {
	r := &d.run
	if (d.rest.end != unknown && d.rest.next >= d.rest.end) || !d.begin(broke) {
		return broke
	}
	defer r.closeResponse() // unless it became the part; after a panic too
	if d.fetch() {
		return d.adopt(broke)
	}
	if err := r.first.Err(); err != nil {
		return err
	}
	return broke
}

// fetch makes attempts until one holds the rest, and reports whether one did.
func (d *download) fetch() bool {
	r := &d.run
	for r.wantsAnother() {
		again, wait, declined := r.plan()
		if declined != "" {
			r.decline(declined)
			return false
		}
		ranged := again.Head().WithContext(again.Context())
		ranged.Header = make(http.Header, len(ranged.Header)+2)
		maps.Copy(ranged.Header, again.Head().Header)
		d.rest.ask(ranged.Header)
		if r.waitFor(again.WithRequest(ranged), wait) != nil {
			return false
		}
		if r.send(); r.attempt.Outcome(r.resp, r.err) == policies.Success {
			fits := d.rest.continueWith(r.resp)
			if !fits {
				r.decline(policies.DeclinedResume)
			}
			return fits
		}
	}
	return false
}

// begin lets go of the broken part, and reports whether anyone still wants the rest.
func (d *download) begin(broke error) bool {
	r := &d.run
	if r.first.Err() != nil {
		return false
	}
	d.mu.Lock()
	if d.closed {
		d.mu.Unlock()
		return false
	}
	if !r.resuming {
		var ctx context.Context
		ctx, d.stop = context.WithCancel(r.first.Context())
		r.first, r.resuming = r.first.WithContext(ctx), true
	}
	broken := d.part
	d.part = http.NoBody
	d.mu.Unlock()
	_ = broken.Close()
	r.first.Call().Notes().TakeAdvice() // any that is left is on a backup or hedge that failed, and not on this break
	r.resp, r.err = nil, broke
	return true
}

// adopt makes the latest response's body the current part, unless Close came first.
func (d *download) adopt(broke error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closed {
		return broke
	}
	d.part, d.run.resp = d.run.resp.Body, nil
	return nil
}

func (d *download) Close() error {
	d.mu.Lock()
	part, stop := d.part, d.stop
	d.closed = true
	d.mu.Unlock()
	if stop != nil {
		defer stop()
	}
	return part.Close()
}
