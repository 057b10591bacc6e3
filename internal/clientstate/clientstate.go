// Package clientstate holds what all the calls of one client share: its name,
// its observers, an operator's standing orders, and spare timers. Calls read it
// as they need it, so a change reaches policies that are built later.
package clientstate

import (
	"context"
	"iter"
	"sync/atomic"

	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/inflight"
	"github.com/seawall/seawall/policies"
)

// State belongs to one client. Set Name before the first call.
type State struct {
	Name   *string // a pointer, because users set Transport.Name after the transport is made
	Alarms cancel.Alarms
	Calls  *inflight.Set // nil unless the client can be shut down
	// WriteWatchers are the policies that must hear of the client's writes.
	WriteWatchers WriteWatchers

	observers atomic.Pointer[policies.Observers] // nil while there is none
	orders    atomic.Pointer[Orders]             // nil until the first order
}

// ClientName returns the client's name, or "". s may be nil.
func (s *State) ClientName() string {
	if s == nil || s.Name == nil {
		return ""
	}
	return *s.Name
}

// Observers returns the client's observers, or nil. The pointer changes whenever they do. s may be nil.
func (s *State) Observers() *policies.Observers {
	if s == nil {
		return nil
	}
	return s.observers.Load()
}

// SetObservers replaces the observers with o, which is nil for none. The client
// is in the audience of root's policies for as long as it has any.
func (s *State) SetObservers(o *policies.Observers, root policies.Policy) {
	switch old := s.observers.Swap(o); {
	case old == nil && o != nil:
		s.Join(policies.Node{Policy: root})
	case old != nil && o == nil:
		s.Leave(root)
	}
}

// Observe implements policies.Observer, by passing e on to the client's observers.
func (s *State) Observe(ctx context.Context, e policies.Event) {
	if o := s.Observers(); o != nil {
		e.Client = s.ClientName()
		o.Observe(ctx, e)
	}
}

// audiences yields the audience of every policy in root that has one, with its place.
func audiences(root policies.Node) iter.Seq2[*policies.Audience, policies.Node] {
	return func(yield func(*policies.Audience, policies.Node) bool) {
		for n := range root.Walk() {
			if p, ok := n.Policy.(interface{ Audience() *policies.Audience }); ok && !yield(p.Audience(), n) {
				return
			}
		}
	}
}

// Join enters an observed client in the audience of every policy in root that has one.
func (s *State) Join(root policies.Node) {
	if s.Observers() == nil {
		return
	}
	for audience, n := range audiences(root) {
		audience.Join(s, n)
	}
}

// Leave undoes Join.
func (s *State) Leave(root policies.Policy) {
	for audience := range audiences(policies.Node{Policy: root}) {
		audience.Leave(s)
	}
}

// Move is Leave of one tree and Join of another, except that the client misses
// no event of a policy that has the same place in both.
func (s *State) Move(from, to policies.Policy) {
	if s.Observers() == nil {
		return
	}
	type seat struct {
		audience       *policies.Audience
		host, resource string
	}
	kept := map[seat]bool{}
	for audience, n := range audiences(policies.Node{Policy: to}) {
		kept[seat{audience, n.Host, n.Resource}] = true
	}
	for audience, n := range audiences(policies.Node{Policy: from}) {
		if !kept[seat{audience, n.Host, n.Resource}] {
			audience.Leave(s)
		}
	}
	s.Join(policies.Node{Policy: to})
}
