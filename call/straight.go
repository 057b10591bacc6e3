package call

import "github.com/seawall/seawall/internal/mono"

// An attempt has come straight from its limit if no policy in between has kept
// it or held it up. The policy that gets it can then share the limit's reading
// of the clock, and its context.

// A distance is how far a scope's own attempt has got from its limit. Each policy
// that it reaches counts one step down, and PassStraight takes that step back.
type distance uint8

const (
	farAway       distance = iota // past the first policy; a Detached begins here
	atFirstPolicy                 // the only place where it has come straight
	atLimit                       // on its way to the first policy
)

func (a *Attempt) isScope() bool { return a.scope != nil && a == &a.scope.Attempt }

func (a *Attempt) cameStraight() bool { return a.isScope() && a.scope.distance == atFirstPolicy }

// stepIn notes that a is about to reach a policy.
func (a *Attempt) stepIn() {
	if a.isScope() && a.scope.distance != farAway {
		a.scope.distance--
	}
}

// PassStraight is a hint, just before Send, from a policy that has only chosen
// where the attempt goes: it took no time, and will not use the attempt's context afterwards.
func (a *Attempt) PassStraight() {
	if a.cameStraight() {
		a.scope.distance = atLimit
	}
}

// Arrived returns the present time, often without reading the clock. Ask as soon
// as the attempt has reached the policy. It is for Seawall's own policies.
func (a *Attempt) Arrived() mono.Time {
	if a.cameStraight() {
		return a.scope.began
	}
	return mono.Now()
}
