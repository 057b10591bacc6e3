// Package cancel provides a cancellable context that can be embedded in a
// larger struct, and helpers that say why a context has ended.
//
// A standard cancellable context allocates up to five times, and cannot end
// with context.DeadlineExceeded at a moment of its owner's choosing. This one
// can, and allocates nothing until something waits on it.
//
// Like a standard context, it may be asked anything under a lock: only Cancel,
// Release and End run listeners on the goroutine that calls them.
package cancel

import (
	"context"
	"sync/atomic"
	"time"
)

// Context is a context.Context that its owner cancels. It must not be copied.
type Context struct {
	parent  context.Context
	ending  atomic.Pointer[Ending]  // nil until it has ended
	waiters atomic.Pointer[waiters] // nil until something waits on it
}

// An Ending is what Err and context.Cause report.
type Ending struct{ Err, Cause error }

// Released is the Ending of a context whose work is done.
var Released = Ending{context.Canceled, context.Canceled}

// Start makes c a child of parent. Cancel or Release must be called later.
func (c *Context) Start(parent context.Context) { c.parent = parent }

// StartBeside is Start with the parent of sibling.
func (c *Context) StartBeside(sibling *Context) { c.parent = sibling.parent }

// Cancel ends c. Err will report err, and context.Cause will report cause.
func (c *Context) Cancel(err, cause error) { c.End(&Ending{err, cause}) }

// Release ends c with context.Canceled, because its work is done.
func (c *Context) Release() { c.End(&Released) }

// End ends c, unless it has ended already.
func (c *Context) End(e *Ending) { c.settle(e).tellAll() }

// settle ends c, unless it has ended already, and returns the listeners who must be told.
func (c *Context) settle(e *Ending) *Link {
	if !c.ending.CompareAndSwap(nil, e) {
		return nil
	}
	if w := c.waiters.Load(); w != nil {
		return w.close()
	}
	return nil
}

// catchUp ends c when a question to it reveals that its parent has ended. Whoever
// asked may hold a lock that a listener wants, so those get a goroutine of their own.
func (c *Context) catchUp() {
	if listeners := c.settle(c.parentsEnding()); listeners != nil {
		go listeners.tellAll()
	}
}

func (c *Context) parentsEnding() *Ending {
	if parent, ours := c.parent.(*Context); ours && parent.ending.Load() != nil {
		return parent.ending.Load() // asking the parent would make it build its mirror
	}
	return &Ending{c.parent.Err(), context.Cause(c.parent)}
}

// Deadline returns the parent's deadline.
func (c *Context) Deadline() (time.Time, bool) { return c.parent.Deadline() }

// Done implements context.Context.
func (c *Context) Done() <-chan struct{} {
	_ = c.Err() // net/http looks only at Done before it sends
	return c.waiting().mirror().Done()
}

// Err implements context.Context.
func (c *Context) Err() error {
	if c.ending.Load() == nil {
		// Nothing tells c of its parent's end unless something waits on c, and
		// even then a standard parent does so a moment late.
		if c.parent.Err() == nil {
			return nil
		}
		c.catchUp()
	}
	// Done must be closed by now, and context.Cause looks for the mirror next.
	w := c.waiting()
	w.mirror()
	w.endMirror()
	return c.ending.Load().Err
}

// Value implements context.Context.
func (c *Context) Value(key any) any {
	if w := c.waiters.Load(); w != nil && w.mirrored.Load() {
		if v := w.standard.Value(key); v != nil { // only package context's own key has one
			return v
		}
	}
	return c.parent.Value(key)
}

// KnownEnded reports whether c has learnt of its end. It asks no parent.
func (c *Context) KnownEnded() bool { return c.ending.Load() != nil }

// Ended reports whether c or its parent has ended. Unlike Err, it builds no mirror.
func (c *Context) Ended() bool {
	if parent, ours := c.parent.(*Context); ours {
		return c.ending.Load() != nil || parent.Ended()
	}
	return c.ending.Load() != nil || c.parent.Err() != nil
}
