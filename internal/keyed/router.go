package keyed

import (
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/policies"
)

// A Wrapper puts the policy of one key around next. It uses call.WrapAt.
type Wrapper interface {
	WrapMember(member policies.Node, next http.RoundTripper) http.RoundTripper
}

// Route returns a layer that sends each attempt through the policy for its key,
// which wrapper puts around next, once. A nil key means policies.Host.
func (t *Table) Route(key func(*call.Attempt) string, wrapper Wrapper, next http.RoundTripper) http.RoundTripper {
	return call.WrapServer(next, &router{table: t, key: key, wrapper: wrapper})
}

// A router is one Route of a table. The policies belong to the table, which
// other routers may share; a router keeps them wrapped around its own next.
type router struct {
	first atomic.Pointer[route] // most clients only ever see one host
	key   func(*call.Attempt) string
	room  route // saves the first route an allocation

	roomTaken atomic.Bool
	table     *Table
	wrapper   Wrapper
	others    sync.Map // key to *route
	added     atomic.Int64
}

type route struct {
	key   string
	entry *entry
	rt    http.RoundTripper
}

// Serve implements call.Server.
func (r *router) Serve(a *call.Attempt, next http.RoundTripper) (*http.Response, error) {
	key := a.Head().URL.Host // nearly always in lower case already
	if r.key != nil {
		key = r.key(a)
	}
	route := r.known(key)
	if route == nil || !route.entry.enter() {
		route = r.enter(a, key, next)
	} else if r.key == nil { // a user's function may take any time
		a.PassStraight()
	}
	defer route.entry.leave()
	return a.Send(route.rt)
}

// tidyEvery is how many routes are added between sweeps for evicted ones.
const tidyEvery = MaxKeys / 10

// enter is the way to a route that Serve does not find at once.
func (r *router) enter(a *call.Attempt, key string, next http.RoundTripper) *route {
	if r.key == nil {
		key = policies.Host(a.Head())
	}
	e := r.table.enter(key)
	if known := r.known(e.key); known != nil && known.entry == e {
		return known
	}
	a.Introduce(e.node)
	fresh := &r.room
	if r.roomTaken.Swap(true) {
		fresh = new(route)
	}
	*fresh = route{e.key, e, r.wrapper.WrapMember(e.node, next)}
	if first := r.first.Load(); first == nil || first.entry.evicted() {
		r.first.Store(fresh)
		return fresh
	}
	r.others.Store(e.key, fresh)
	if r.added.Add(1)%tidyEvery == 0 {
		r.others.Range(func(key, value any) bool {
			if value.(*route).entry.evicted() {
				r.others.CompareAndDelete(key, value)
			}
			return true
		})
	}
	return fresh
}

// known returns the route that key last had, whose entry may have been evicted since, or nil.
func (r *router) known(key string) *route {
	if first := r.first.Load(); first != nil && first.key == key {
		return first
	}
	if r.added.Load() == 0 { // a sync.Map allocates at its first use
		return nil
	}
	value, _ := r.others.Load(key)
	known, _ := value.(*route)
	return known
}

// Grows reports whether p is a group that may gain members as it runs.
func Grows(p policies.Policy) bool {
	g, ok := p.(interface {
		policies.Group
		policies.Describer
	})
	return ok && g.Describe().Dynamic
}
