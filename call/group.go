package call

import (
	"cmp"
	"net/http"

	"github.com/seawall/seawall/internal/clientstate"
	"github.com/seawall/seawall/internal/layer"
	"github.com/seawall/seawall/policies"
)

// WrapAt is member.Policy.Wrap(next) for a policies.Group whose member serves
// only one host or resource. An operator's order for that host then reaches it.
func WrapAt(member policies.Node, next http.RoundTripper) http.RoundTripper {
	m := &placedMember{place: place{host: member.Host, resource: member.Resource}}
	m.onlyPlace.place = &m.place
	m.leaving.next, m.leaving.server = next, Serve(leavePlace)
	m.leaving.offer(m.room[:])
	m.entering.next, m.entering.server = layer.Over(member.Policy.Wrap(&m.leaving), next), m
	m.entering.needs, m.leaving.needs = placed, placed
	return &m.entering
}

// A place is where an attempt is in the client's tree of policies.
type place struct {
	host, resource string
	outer          *place
}

// A placedMember is the two layers around a group's member.
type placedMember struct {
	entering, leaving policyLayer
	room              [3]policyLayer // as many as Standard has for each host
	place             place          // when no other group is around it
	onlyPlace         baggage        // for an attempt that carries nothing else
}

// Serve takes the attempt into the member's place.
func (m *placedMember) Serve(a *Attempt, member http.RoundTripper) (*http.Response, error) {
	a.PassStraight()
	if a.baggage.Load() == nil {
		return a.sendCarrying(&m.onlyPlace, member)
	}
	b := *a.carried()
	if outer := b.place; outer == nil {
		b.place = &m.place
	} else {
		b.place = &place{cmp.Or(m.place.host, outer.host), cmp.Or(m.place.resource, outer.resource), outer}
	}
	return a.sendCarrying(&b, member)
}

func leavePlace(a *Attempt, next http.RoundTripper) (*http.Response, error) {
	here := a.carried().place
	switch {
	case here == nil:
		return a.Send(next)
	case here.outer == nil && *a.carried() == baggage{place: here}:
		return a.sendCarrying(nil, next)
	}
	b := *a.carried()
	b.place = here.outer
	return a.sendCarrying(&b, next)
}

// Introduce is for a policies.Group that gains members as it runs. Call it when
// a client first uses member, so that the client joins the policies.Audience of each policy in it.
func (a *Attempt) Introduce(member policies.Node) {
	if here := a.carried().place; here != nil {
		member.Host, member.Resource = cmp.Or(member.Host, here.host), cmp.Or(member.Resource, here.resource)
	}
	a.call.client.Join(member)
}

// An Order is a control that an operator gave to a client, such as Factory.ForceOpen.
type Order = clientstate.Order

// Order returns the control that stands for a breaker at the attempt's place.
// Its Serial is 0 if the client has never had one.
func (a *Attempt) Order() Order {
	orders := a.call.client.Orders()
	if orders == nil || !a.call.uses(placed) {
		return Order{}
	}
	if here := a.carried().place; here != nil {
		return orders(here.host)
	}
	return orders("")
}
