package outage

import "github.com/seawall/seawall/policies"

// A round is the trials that have been sent since every kind of held call last
// had one. Part of a host may come back without the rest, and the calls that
// still fail must not take every trial from those that would succeed.
type round struct {
	tried      pattern
	priorities uint8 // a bit for each that has been tried
	extraDue   bool  // the latest trial was a held call
}

func priorityBit(c *Call) uint8 { return 1 << (c.Priority - policies.Low) }

// novelty counts the ways in which c differs from every trial of the round.
func (r *round) novelty(c *Call) int {
	n := r.tried.differences(&c.Traits)
	if r.priorities&priorityBit(c) == 0 {
		n++
	}
	return n
}

func (r *round) add(c *Call) {
	r.tried.add(&c.Traits)
	r.priorities |= priorityBit(c)
}

// restart begins the next round.
func (r *round) restart() {
	r.tried.forget()
	r.priorities = 0
}

// chooseTrial returns the held call to send as the next trial: the one least like
// those of this round, and among equals a safe one, and then the first in line.
// A call for which spare is true is chosen only if it is true of all. The room is not empty.
func (r *room) chooseTrial(spare func(*Call) bool) *Waiter {
	best := r.bestTrial(spare)
	if r.round.novelty(&best.call) == 0 {
		r.round.restart()
		best = r.bestTrial(spare)
	}
	r.round.add(&best.call)
	r.round.extraDue = true
	return best
}

// takeExtraTrial reports whether c, which cannot be held, is to be sent all the same.
// Held calls get every trial that falls due, so each may be followed by one of another kind.
func (r *room) takeExtraTrial(c *Call) bool {
	if !r.round.extraDue || r.round.novelty(c) == 0 {
		return false
	}
	r.round.add(c)
	r.round.extraDue = false
	return true
}

func spareNone(*Call) bool { return false }

func (r *room) bestTrial(spare func(*Call) bool) *Waiter {
	best, bestRank := r.next(), -1
	for place := range r.queue.All() {
		c := &place.Value.call
		rank := 2 * r.round.novelty(c)
		if c.Safe {
			rank++
		}
		if rank > bestRank && !spare(c) {
			best, bestRank = place.Value, rank
		}
	}
	return best
}
