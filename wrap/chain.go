// Package wrap composes policies: in a chain, per host, key or route, or for some
// requests only.
//
// Order matters. A timeout outside a retry bounds the whole call; inside it,
// each attempt. A breaker inside PerHost cuts off one host; outside it, all.
package wrap

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/seawall/seawall/internal/layer"
	"github.com/seawall/seawall/internal/valid"
	"github.com/seawall/seawall/policies"
)

// Chain returns a policy that applies ps, outermost first. An empty chain
// passes requests through. It panics if a policy is nil.
func Chain(ps ...policies.Policy) policies.Policy {
	for i, p := range ps {
		if valid.IsNil(p) {
			valid.Must(valid.Field(false, "chain", fmt.Sprintf("policy %d", i), "nil", "a policy"))
		}
	}
	c := new(chain)
	c.members = append(c.room[:0], ps...)
	return c
}

type chain struct {
	members []policies.Policy
	room    [2]policies.Policy // saves a short chain an allocation
}

func (c *chain) Wrap(next http.RoundTripper) http.RoundTripper {
	for _, p := range slices.Backward(c.members) {
		next = layer.Over(p.Wrap(next), next)
	}
	return next
}

func (c *chain) Members() []policies.Node {
	nodes := make([]policies.Node, len(c.members))
	for i, p := range c.members {
		nodes[i].Policy = p
	}
	return nodes
}
