package wrap

import (
	"net/http"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/keyed"
	"github.com/seawall/seawall/internal/valid"
	"github.com/seawall/seawall/policies"
)

// MaxKeys is the most policies that one PerHost or PerKey keeps. At the cap, a
// new key evicts an idle policy: never an open or forced breaker, or a busy bulkhead.
const MaxKeys = keyed.MaxKeys

// Overflow is the key of the policy that new keys share while none is idle.
const Overflow = keyed.Overflow

// PerHost returns a policy that gives each host its own, built on first use, so
// that one host's trouble does not cut off the others. host is policies.Host,
// which includes the port, or Overflow. It panics if build is nil.
func PerHost(build func(host string) policies.Policy) policies.Policy {
	return newGroup("perHost", nil, build, func(host string) policies.Node { return policies.Node{Host: host} })
}

// PerKey is PerHost for any key, such as a tenant or policies.Resource. Keys
// appear in events and on the dashboard, so they must not be secrets. It panics
// if key or build is nil.
func PerKey(key func(*http.Request) string, build func(key string) policies.Policy) policies.Policy {
	valid.Must(valid.Field(key != nil, "perKey", "key", "nil", "a function"))
	keyOf := func(a *call.Attempt) string { return key(a.Request()) }
	return newGroup("perKey", keyOf, build, func(key string) policies.Node { return policies.Node{Resource: key} })
}

type group struct {
	kind  string
	key   func(*call.Attempt) string // nil for the host
	build func(string) policies.Policy
	place func(string) policies.Node
	table keyed.Table
}

func newGroup(kind string, key func(*call.Attempt) string, build func(string) policies.Policy, place func(string) policies.Node) *group {
	valid.Must(valid.Field(build != nil, kind, "build", "nil", "a function"))
	g := &group{kind: kind, key: key, build: build, place: place}
	g.table.Builder = g
	return g
}

func (g *group) Build(key string) policies.Node {
	node := g.place(key)
	if node.Policy = g.build(key); valid.IsNil(node.Policy) {
		node.Policy = Chain()
	}
	return node
}

func (*group) WrapMember(member policies.Node, next http.RoundTripper) http.RoundTripper {
	return call.WrapAt(member, next)
}

func (g *group) Wrap(next http.RoundTripper) http.RoundTripper {
	return g.table.Route(g.key, g, next)
}

func (g *group) Members() []policies.Node { return g.table.Members() }

func (g *group) Describe() policies.Description {
	return policies.Description{Policy: g.kind, Dynamic: true}
}
