package retry

import (
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/seawall/seawall/internal/lazy"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/outage"
)

// streaks finds the routes and credentials that keep failing. While nothing
// fails it holds no memory, and costs a success one atomic load.
type streaks struct {
	mu      sync.Mutex
	current atomic.Pointer[outage.Streaks]
}

// failed counts a failed attempt at req, and reports whether a retry would be wasted.
func (s *streaks) failed(req *http.Request) bool {
	traits := outage.TraitsOf(req)
	s.mu.Lock()
	defer s.mu.Unlock()
	return lazy.Get(&s.current).Failed(mono.Now(), &traits)
}

func (s *streaks) succeeded(req *http.Request) {
	if s.current.Load() == nil {
		return
	}
	traits := outage.TraitsOf(req)
	s.mu.Lock()
	defer s.mu.Unlock()
	if current := s.current.Load(); current != nil {
		if current.Succeeded(&traits); current.Stale(mono.Now()) {
			s.current.Store(nil)
		}
	}
}
