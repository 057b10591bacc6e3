// Package window keeps statistics over a span of time that rolls forward.
package window

import (
	"iter"
	"time"

	"github.com/seawall/seawall/internal/mono"
)

// A Window divides the recent past into buckets of type B, whose zero value is
// an empty bucket. It is not safe for concurrent use.
type Window[B any] struct {
	newest B
	opened mono.Time // when the newest bucket began
	width  time.Duration
	older  []B // the oldest first; nil until they are needed, since most windows are idle
	size   int
}

// New returns a window that covers span in n buckets.
func New[B any](span time.Duration, n int) Window[B] {
	return Window[B]{size: n, width: max(span/time.Duration(n), 1)}
}

// Current rolls the window forward to now and returns the newest bucket.
func (w *Window[B]) Current(now mono.Time) *B {
	if now.Sub(w.opened) >= w.width {
		w.roll(now)
	}
	return &w.newest
}

func (w *Window[B]) roll(now mono.Time) {
	steps := now.Sub(w.opened) / w.width
	if steps >= time.Duration(w.size) {
		w.Clear()
		w.opened = now
		return
	}
	w.opened = w.opened.Add(steps * w.width)
	older := w.olderBuckets()
	kept := copy(older, older[steps:])
	clear(older[kept:])
	var empty B
	older[kept], w.newest = w.newest, empty
}

func (w *Window[B]) olderBuckets() []B {
	if w.older == nil {
		w.older = make([]B, w.size-1)
	}
	return w.older
}

// At returns the bucket that holds the instant then, or nil if it has left the window.
func (w *Window[B]) At(now, then mono.Time) *B {
	current := w.Current(now)
	if then >= w.opened {
		return current
	}
	age := (w.opened.Sub(then)-1)/w.width + 1
	if age >= time.Duration(w.size) {
		return nil
	}
	return &w.olderBuckets()[w.size-1-int(age)]
}

// All rolls the window forward to now and yields every bucket, the oldest first.
func (w *Window[B]) All(now mono.Time) iter.Seq[*B] {
	return func(yield func(*B) bool) {
		newest := w.Current(now)
		for i := range w.olderBuckets() {
			if !yield(&w.older[i]) {
				return
			}
		}
		yield(newest)
	}
}

// Clear empties the window.
func (w *Window[B]) Clear() {
	var empty B
	clear(w.older)
	w.newest, w.opened = empty, 0
}

// Resize makes the window cover span, with its buckets as they are.
func (w *Window[B]) Resize(now mono.Time, span time.Duration) {
	w.Current(now)
	w.width = max(span/time.Duration(w.size), 1)
}
