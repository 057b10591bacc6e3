package standard

import (
	"net/http"
	"slices"
	"sync/atomic"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/keyed"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/wrap"
)

// A Step is one place in a client's chain. At most one of its fields is set,
// and an empty Step adds nothing.
type Step struct {
	// Shared is a policy that serves all hosts.
	Shared policies.Policy
	// PerHost returns a host's own policy. It is called on the host's first
	// call and after each change of the chain, and uses Keep for what must last.
	PerHost func(*Host) policies.Policy
}

func (s Step) isEmpty() bool { return s.Shared == nil && s.PerHost == nil }

// Hosts is the one per-host group of a client. Its zero value is ready for Chain.
type Hosts struct {
	table  keyed.Table // of *Host
	latest atomic.Pointer[plan]
}

// Chain is Hosts.Chain for a group that will have no other. It takes less memory.
func Chain(steps ...Step) policies.Policy {
	both := new(struct {
		Hosts
		plan
	})
	return both.chain(&both.plan, steps)
}

// Chain returns a policy that applies steps, outermost first, which must not
// change afterwards. Each host keeps the state that it had under the earlier
// chains, whose policies take the new settings too. Calls of Chain must not overlap.
func (g *Hosts) Chain(steps ...Step) policies.Policy { return g.chain(new(plan), steps) }

// chain puts the per-host steps in p.
func (g *Hosts) chain(p *plan, steps []Step) policies.Policy {
	first, end := 0, len(steps)
	for first < end && steps[first].PerHost == nil {
		first++
	}
	for first < end && steps[end-1].PerHost == nil {
		end--
	}
	var chain []policies.Policy
	for i, step := range steps {
		switch {
		case i == first:
			g.adopt(p, steps[first:end])
			chain = append(chain, p)
		case step.Shared != nil && (i < first || i >= end):
			chain = append(chain, step.Shared)
		}
	}
	return wrap.Chain(chain...)
}

// adopt makes p the latest plan.
func (g *Hosts) adopt(p *plan, steps []Step) {
	if slices.ContainsFunc(steps, Step.isEmpty) {
		steps = slices.DeleteFunc(slices.Clone(steps), Step.isEmpty)
	}
	p.group, p.steps = g, steps
	if old := g.latest.Load(); old != nil {
		p.serial = old.serial + 1
	} else {
		g.table.Builder = g
	}
	g.latest.Store(p)
	// A host pulls the plan when it next serves a call, but calls that are
	// queued in its bulkhead should gain from a higher limit now.
	for _, n := range g.table.Members() {
		n.Policy.(*Host).policiesFor(p)
	}
}

// Build implements keyed.Builder.
func (g *Hosts) Build(name string) policies.Node {
	h := newHost(name)
	h.policiesFor(g.latest.Load())
	return policies.Node{Policy: h, Host: name}
}

// A plan is the part of one Chain from its first per-host step to its last. It
// is the policy that Walk shows as "perHost".
type plan struct {
	group  *Hosts
	steps  []Step
	serial int // higher in a later plan
}

func (p *plan) Wrap(next http.RoundTripper) http.RoundTripper {
	return p.group.table.Route(nil, p, next)
}

// WrapMember puts a host's policies around next. Those that all hosts share stay
// outside the host's place, so that an order for one host spares them.
func (p *plan) WrapMember(n policies.Node, next http.RoundTripper) http.RoundTripper {
	chain := n.Policy.(*Host).policiesFor(p)
	for end := len(chain); end > 0; {
		start := end - 1
		if p.steps[start].Shared != nil {
			next = wrap.Chain(chain[start]).Wrap(next)
		} else {
			for start > 0 && p.steps[start-1].Shared == nil {
				start--
			}
			next = call.WrapAt(policies.Node{Policy: wrap.Chain(chain[start:end]...), Host: n.Host}, next)
		}
		end = start
	}
	return next
}

func (p *plan) Describe() policies.Description {
	return policies.Description{Policy: "perHost", Dynamic: true}
}

// Members lists the steps in order: a shared one once, and any other once for each host.
func (p *plan) Members() []policies.Node {
	hosts := p.group.table.Members()
	chains := make([][]policies.Policy, len(hosts))
	for i, n := range hosts {
		chains[i] = n.Policy.(*Host).policiesFor(p)
	}
	nodes := make([]policies.Node, 0, len(p.steps)*len(hosts))
	for at, step := range p.steps {
		if step.Shared != nil {
			nodes = append(nodes, policies.Node{Policy: step.Shared})
			continue
		}
		for i, n := range hosts {
			nodes = append(nodes, policies.Node{Policy: chains[i][at], Host: n.Host})
		}
	}
	return nodes
}
