package outage

import "sync/atomic"

// Notes is what the policies of one call tell each other of its host, so that
// only the breaker has to time the attempts. The zero value is ready to use.
type Notes struct {
	times  atomic.Pointer[Times]
	advice atomic.Uint32

	// QuotaHeld is set while a limiter that follows the server would hold the
	// call's next attempt until the quota that refused the last one returns.
	QuotaHeld atomic.Bool
}

// Advice is what a gate says of sending a failed call again.
type Advice uint32

// The kinds of advice.
const (
	NoAdvice    Advice = iota
	WaitForHost        // the host may only be restarting, and the gate will hold the call until it is back
	Congested          // calls are waiting or timing out in the host's queue, which a retry would lengthen
	GiveUp             // the host is down
)

// SetTimes says where the call's attempts are being timed.
func (n *Notes) SetTimes(t *Times) { n.times.Store(t) }

// Times returns what was given to SetTimes, or nil.
func (n *Notes) Times() *Times { return n.times.Load() }

// Advise leaves advice on the attempt that has just failed.
func (n *Notes) Advise(a Advice) { n.advice.Store(uint32(a)) }

// TakeAdvice returns the latest advice, once.
func (n *Notes) TakeAdvice() Advice { return Advice(n.advice.Swap(uint32(NoAdvice))) }
