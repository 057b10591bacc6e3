package standard

import (
	"net/http"
	"slices"
	"sync"

	"github.com/seawall/seawall/policies"
)

// A Host is the policies of one host. Its exported fields are for a Step's PerHost.
type Host struct {
	Name  string // as policies.Host gives it, or wrap.Overflow
	State State

	building sync.Mutex // guards State and these
	latest   *plan
	policies []policies.Policy // for each step of latest

	// Those of Standard need no allocation.
	keptRoom   [3]keptPolicy
	policyRoom [3]policies.Policy
}

func newHost(name string) *Host {
	h := &Host{Name: name}
	h.State.kept, h.policies = h.keptRoom[:0], h.policyRoom[:0]
	return h
}

// policiesFor returns the host's policy for each step of p. If p is the latest
// plan that the host has met, they take its settings.
func (h *Host) policiesFor(p *plan) []policies.Policy {
	h.building.Lock()
	defer h.building.Unlock()
	if h.latest == p {
		return slices.Clone(h.policies)
	}
	// A call that began before a reload needs its own steps, and must not bring back their settings.
	h.State.outdated = h.latest != nil && h.latest.serial > p.serial
	chain := make([]policies.Policy, len(p.steps))
	for i, step := range p.steps {
		if chain[i] = step.Shared; step.PerHost != nil {
			chain[i] = step.PerHost(h)
		}
	}
	if !h.State.outdated {
		clear(h.policies)
		h.latest, h.policies = p, append(h.policies[:0], chain...)
	}
	return chain
}

// Wrap implements policies.Policy, with the latest plan.
func (h *Host) Wrap(next http.RoundTripper) http.RoundTripper {
	h.building.Lock()
	latest := h.latest
	h.building.Unlock()
	return latest.WrapMember(policies.Node{Policy: h, Host: h.Name}, next)
}

// Members implements policies.Group. It lists the host's own policies, even
// those that are switched off, and none that all hosts share.
func (h *Host) Members() []policies.Node {
	h.building.Lock()
	defer h.building.Unlock()
	nodes := make([]policies.Node, len(h.State.kept))
	for i, k := range h.State.kept {
		nodes[i].Policy = k.policy
	}
	return nodes
}
