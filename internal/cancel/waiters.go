package cancel

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// waiters is whatever waits for one Context to end.
type waiters struct {
	owner *Context

	linking  sync.Mutex
	toParent Link

	mu        sync.Mutex
	listeners *Link

	mirrored  atomic.Bool
	mirroring sync.Mutex
	standard  context.Context
	propagate func() // ends standard; nil once it has
}

// waiting returns c's waiters. From the first call on, c listens to its parent.
func (c *Context) waiting() *waiters {
	if w := c.waiters.Load(); w != nil {
		return w
	}
	w := &waiters{owner: c}
	if !c.waiters.CompareAndSwap(nil, w) {
		return c.waiters.Load()
	}
	w.linking.Lock()
	parentEnded := c.ending.Load() == nil && !w.toParent.register(c.parent, w)
	w.linking.Unlock()
	if parentEnded {
		c.catchUp()
	}
	return w
}

// Cancelled implements Listener, for the owner's parent.
func (w *waiters) Cancelled() { w.owner.End(w.owner.parentsEnding()) }

// close lets go of the parent once the owner has ended, and hands over the listeners.
func (w *waiters) close() *Link {
	w.endMirror()
	w.linking.Lock()
	w.toParent.Stop()
	w.linking.Unlock()

	w.mu.Lock()
	defer w.mu.Unlock()
	listeners := w.listeners
	w.listeners = nil
	return listeners
}

// mirror returns a standard context that ends when and as the owner does.
// Contexts derived from the owner find it as a parent that they know, so they
// start no goroutine, and report the same Err and cause.
func (w *waiters) mirror() context.Context {
	if w.mirrored.Load() {
		return w.standard
	}
	w.mirroring.Lock()
	if w.standard == nil {
		var stop context.CancelFunc
		w.standard, stop = context.WithCancel((*trigger)(w))
		_ = stop // the trigger ends it, and holds nothing meanwhile
		w.mirrored.Store(true)
	}
	w.mirroring.Unlock()
	if w.owner.ending.Load() != nil {
		w.endMirror()
	}
	return w.standard
}

func (w *waiters) endMirror() {
	w.mirroring.Lock()
	defer w.mirroring.Unlock()
	if w.propagate != nil {
		w.propagate()
		w.propagate = nil
	}
}

// A trigger is the parent of a mirror. A context.CancelFunc can only give
// context.Canceled, whereas a parent with an AfterFunc method passes on any Err.
type trigger waiters

var neverClosed = make(chan struct{})

func (*trigger) Deadline() (time.Time, bool) { return time.Time{}, false }
func (*trigger) Done() <-chan struct{}       { return neverClosed }

func (t *trigger) AfterFunc(f func()) (stop func() bool) {
	t.propagate = f
	return func() bool { return false }
}

func (t *trigger) Err() error {
	if e := t.owner.ending.Load(); e != nil {
		return e.Err
	}
	return nil
}

// Value serves context.Cause, which takes a cause only from a standard context.
func (t *trigger) Value(key any) any {
	e := t.owner.ending.Load()
	if e == nil || e == &Released {
		return nil
	}
	ended, end := context.WithCancelCause(context.Background())
	end(e.Cause)
	return ended.Value(key)
}
