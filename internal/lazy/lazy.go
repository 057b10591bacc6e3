// Package lazy allocates what few of its owners need, on first use.
package lazy

import "sync/atomic"

// Get returns what p points to, after pointing it at a new zero value if it is nil.
func Get[T any](p *atomic.Pointer[T]) *T {
	if p.Load() == nil {
		p.CompareAndSwap(nil, new(T))
	}
	return p.Load()
}
