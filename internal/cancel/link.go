package cancel

import "context"

// A Listener is told that a context has ended. It must not block for long.
type Listener interface{ Cancelled() }

// A Link is context.AfterFunc, without the allocations and the goroutine when
// the context is a *Context. It is used once and must not be copied.
type Link struct {
	listener Listener
	source   *waiters
	next     *Link
	stop     func() bool
}

// Listen tells listener when ctx ends, which may be before Listen returns.
func (l *Link) Listen(ctx context.Context, listener Listener) {
	if !l.register(ctx, listener) {
		listener.Cancelled()
	}
}

// register reports false, and registers nothing, if ctx has ended already.
func (l *Link) register(ctx context.Context, listener Listener) bool {
	c, ours := ctx.(*Context)
	if !ours {
		if ctx.Err() != nil {
			return false
		}
		if ctx.Done() != nil {
			l.stop = context.AfterFunc(ctx, listener.Cancelled)
		}
		return true
	}
	w := c.waiting()
	w.mu.Lock()
	defer w.mu.Unlock()
	if c.ending.Load() != nil {
		return false
	}
	l.listener, l.source, l.next, w.listeners = listener, w, w.listeners, l
	return true
}

// tellAll tells the listeners of l, which may be nil, and of the links after it.
func (l *Link) tellAll() {
	for ; l != nil; l = l.next {
		l.listener.Cancelled()
	}
}

// Stop withdraws the listener, which may still be told if the context is ending now.
func (l *Link) Stop() {
	if l.stop != nil {
		l.stop()
	}
	w := l.source
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for at := &w.listeners; *at != nil; at = &(*at).next {
		if *at == l {
			*at = l.next
			return
		}
	}
}
