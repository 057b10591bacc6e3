package option

import (
	"reflect"
	"sync/atomic"
)

// A Sharer lets policies with equal settings of type S, such as those of
// thousands of hosts, keep one copy. Its zero value is ready to use.
type Sharer[S any] struct{ last atomic.Pointer[S] }

// Share returns the settings that it was last given if they equal s, and otherwise s.
// They must never change, and must hold no pointer. Those with a function are never equal.
func (h *Sharer[S]) Share(s *S) *S {
	if last := h.last.Load(); reflect.DeepEqual(last, s) {
		return last
	}
	if twin := *s; reflect.DeepEqual(&twin, s) { // or it would keep a user's function alive for nothing
		h.last.Store(s)
	}
	return s
}
