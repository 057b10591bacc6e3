package replay

import (
	"io"
	"net/http"
	"slices"
	"sync"
)

// A tape shares a body that can be read only once. Whichever reader is furthest
// on reads the body itself; the others get what has gone by from a recording
// or, if the body is a file, from the file.
type tape struct {
	body io.ReadCloser
	file *file // nil unless what has gone by can be read at its offset

	// The caller may write to Request.Trailer from the first Read to the last,
	// and a transport reads that map as an attempt begins.
	trailers bool

	mu           sync.Mutex
	moved        sync.Cond // a fetch ended or a reader closed
	length       int64     // read from the body so far
	recorded     recording // those bytes, unless there is a file
	err          error     // what ended the body, io.EOF included
	fetching     bool      // a Read of the body is under way
	directReader *reader   // the one reader that went on unrecorded
	readers      []*reader // those still open
	released     bool      // no more will be asked for
	closed       bool
}

func newTape(req *http.Request) *tape {
	body := MeterStream(req).Body
	t := &tape{body: body, file: asFile(body), trailers: len(req.Trailer) > 0}
	t.moved.L = &t.mu
	return t
}

func (t *tape) add() *reader {
	r := &reader{tape: t}
	t.readers = append(t.readers, r)
	return r
}

// spent reports whether a new reader could not get the whole body.
func (t *tape) spent() bool {
	return t.directReader != nil || t.recorded.length > Limit || broke(t.err)
}

func (t *tape) reopen(alone bool) (io.ReadCloser, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changing := t.trailers && t.err == nil && (t.fetching || t.length > 0 || (!alone && len(t.readers) > 0))
	if changing || t.closed || t.spent() || (t.file != nil && !t.file.startsAsRead()) {
		return nil, ErrNotReplayable
	}
	if alone {
		t.dropReaders()
	}
	return t.add(), nil
}

func (t *tape) release(abort bool) {
	t.mu.Lock()
	t.released = true
	if abort {
		t.dropReaders()
	}
	_ = t.unlockAndTidy()
}

func (t *tape) dropReaders() {
	for _, r := range t.readers {
		r.closed = true
	}
	t.readers = nil
	t.moved.Broadcast()
}

// unlockAndTidy closes the caller's body and erases the recording, if nothing can read them any more.
func (t *tape) unlockAndTidy() error {
	last := !t.closed && len(t.readers) == 0 && (t.released || t.spent())
	if t.closed = t.closed || last; t.closed && !t.fetching {
		t.recorded.erase()
	}
	t.mu.Unlock()
	if last {
		return t.body.Close()
	}
	return nil
}

// fetch records up to size more bytes. A transport interrupts a blocked Read by
// closing the body, but the caller's must stay open for the next attempt, so
// this runs on a goroutine of its own.
func (t *tape) fetch(size int) {
	t.mu.Lock()
	room := t.recorded.room(size)
	t.mu.Unlock()

	n, err := t.body.Read(room)

	t.mu.Lock()
	t.recorded.grow(n)
	// A Read that gave up may have left a goroutine behind, which writes to room later.
	t.recorded.private = broke(err)
	t.fetched(n, err)
	_ = t.unlockAndTidy()
}

func (t *tape) fetched(n int, err error) {
	t.length, t.err, t.fetching = t.length+int64(n), err, false
	t.moved.Broadcast()
}

type reader struct {
	tape   *tape
	offset int64
	sum    uint32 // of what it has read, if there is a file
	closed bool
}

func (r *reader) Read(p []byte) (int, error) {
	n, direct, err := r.readTape(p)
	if direct {
		return r.tape.body.Read(p)
	}
	return n, err
}

// readTape reads through the tape, or says that r is to read the body directly.
func (r *reader) readTape(p []byte) (n int, direct bool, err error) {
	t := r.tape
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		switch {
		case r.closed:
			return 0, false, http.ErrBodyReadAfterClose
		case t.directReader == r:
			return 0, true, nil
		case t.directReader != nil:
			return 0, false, ErrNotReplayable
		case len(p) == 0:
			return 0, false, nil
		case r.offset < t.length && t.file != nil:
			n, err = r.reread(p)
			return n, false, err
		case r.offset < t.length:
			n = t.recorded.read(p, int(r.offset))
			r.offset += int64(n)
			return n, false, nil
		case t.err != nil:
			return 0, false, t.err
		case t.fetching:
			t.moved.Wait()
		case t.recorded.length > Limit || (t.released && len(t.readers) == 1):
			t.directReader = r
			t.recorded.erase()
		case t.file != nil:
			n, err = r.advance(p)
			return n, false, err
		default:
			t.fetching = true
			go t.fetch(min(len(p), Limit+1-t.recorded.length))
		}
	}
}

func (r *reader) Close() error {
	t := r.tape
	t.mu.Lock()
	r.closed = true
	t.readers = slices.DeleteFunc(t.readers, func(open *reader) bool { return open == r })
	t.moved.Broadcast()
	return t.unlockAndTidy()
}
