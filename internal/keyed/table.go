// Package keyed keeps a bounded number of policies by key, and routes attempts to them.
package keyed

import (
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/seawall/seawall/policies"
)

// The cap and the key past it, which package wrap documents.
const (
	MaxKeys  = 10_000
	Overflow = "(overflow)"
)

// A Builder makes the policy for a key.
type Builder interface {
	Build(key string) policies.Node
}

// A Table holds up to MaxKeys policies and one for Overflow. Set Builder before first use.
type Table struct {
	Builder Builder

	mu      sync.Mutex
	entries map[string]*entry // nil until there are two
	ring    []*entry          // all but Overflow, in the order that eviction visits them
	hand    int
	misses  int // searches in a row that found nothing idle

	// Most tables only ever have one key, which then costs no allocation.
	firstEntry entry
	firstRing  [1]*entry
}

type entry struct {
	key    string
	calls  atomic.Int64 // inside RoundTrip; negative once evicted
	recent atomic.Bool  // used again since eviction last came by

	building sync.Mutex
	node     policies.Node // Policy is nil until it is built
}

const lockedOut = math.MinInt64 / 2

// enter pins e against eviction, unless it is too late.
func (e *entry) enter() bool {
	if e.calls.Add(1) < 0 {
		e.leave()
		return false
	}
	if !e.recent.Load() {
		e.recent.Store(true)
	}
	return true
}

func (e *entry) leave()        { e.calls.Add(-1) }
func (e *entry) evicted() bool { return e.calls.Load() < 0 }

// evict locks calls out before it looks, so that none can slip in and take a
// slot between the look and the eviction.
func (e *entry) evict() bool {
	if !e.calls.CompareAndSwap(0, lockedOut) {
		return false
	}
	for n := range policies.Walk(e.node.Policy) {
		if p, ok := n.Policy.(policies.Idler); ok && !p.Idle() {
			e.calls.Add(-lockedOut)
			return false
		}
	}
	return true
}

// enter returns the entry that serves key, built and pinned.
func (t *Table) enter(key string) *entry {
	e := t.pin(key)
	built := false
	e.building.Lock()
	defer func() {
		e.building.Unlock()
		if !built { // build panicked; the next call tries again
			e.leave()
		}
	}()
	if e.node.Policy == nil {
		node := t.Builder.Build(e.key)
		t.mu.Lock()
		e.node = node
		t.mu.Unlock()
	}
	built = true
	return e
}

func (t *Table) pin(key string) *entry {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[key]
	if len(t.ring) == 1 && t.ring[0].key == key {
		e = t.ring[0]
	}
	if e == nil {
		e = t.add(key)
	}
	e.calls.Add(1)
	return e
}

func (t *Table) add(key string) *entry {
	e := &t.firstEntry
	if t.ring == nil {
		t.ring = t.firstRing[:0]
	} else {
		e = new(entry)
	}
	e.key = strings.Clone(key) // key may be part of a long URL
	switch {
	case key == Overflow:
	case len(t.ring) < MaxKeys:
		t.ring = append(t.ring, e)
	case t.evictOne():
		t.ring[t.hand] = e
	case t.entries[Overflow] != nil:
		return t.entries[Overflow]
	default:
		e.key = Overflow
	}
	switch {
	case t.entries != nil:
		t.entries[e.key] = e
	case len(t.ring) == 0:
		t.entries = map[string]*entry{e.key: e}
	case e != t.ring[0]:
		t.entries = map[string]*entry{e.key: e, t.ring[0].key: t.ring[0]}
	}
	return e
}

// After fullSearches searches of the whole table have found nothing idle, each
// newcomer looks at only glance entries, so that overflow stays cheap.
const fullSearches, glance = 16, 64

// evictOne evicts an idle entry, sparing those used lately while there are
// others, and leaves the hand on its place.
func (t *Table) evictOne() bool {
	reach := 2 * len(t.ring)
	if t.misses >= fullSearches {
		reach = glance
	}
	for range reach {
		t.hand = (t.hand + 1) % len(t.ring)
		if e := t.ring[t.hand]; !e.recent.Swap(false) && e.evict() {
			delete(t.entries, e.key)
			t.misses = 0
			return true
		}
	}
	t.misses++
	return false
}

// Members returns the policies that have been built.
func (t *Table) Members() []policies.Node {
	t.mu.Lock()
	defer t.mu.Unlock()
	nodes := make([]policies.Node, 0, len(t.ring)+1)
	for _, e := range t.ring {
		if e.node.Policy != nil {
			nodes = append(nodes, e.node)
		}
	}
	if e := t.entries[Overflow]; e != nil && e.node.Policy != nil {
		nodes = append(nodes, e.node)
	}
	return nodes
}
