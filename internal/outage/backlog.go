package outage

import (
	"time"

	"github.com/seawall/seawall/internal/mono"
)

// lateInABacklog is how many late answers in a row show a queue. Any host gives a few by chance.
const lateInABacklog = 16

// A backlog notices that every answer has to queue. The host then has no capacity
// to spare, and the time that it gave to a retry would be taken from other calls.
//
// Answers are judged by the usual time, which soon follows a host that has only become slower.
type backlog struct {
	late      int       // answers in a row
	promptAt  mono.Time // the last answer that was not late, or else the first outcome seen
	overtaken bool      // that came while the latest attempt waited, which was thus slow for reasons of its own
}

// record takes the outcome of an attempt.
func (b *backlog) record(began, now mono.Time, o Outcome, usual time.Duration) {
	switch {
	case b.promptAt == 0:
		b.promptAt = now
	case !o.answered() || o == Throttled:
	case usual > 0 && now.Sub(began) > usual+usual/4:
		b.late++
	default:
		b.late, b.promptAt = 0, now
	}
	b.overtaken = began < b.promptAt
}

// queued reports whether the latest attempt seems to have waited in a queue that is still there.
func (b *backlog) queued() bool { return b.late >= lateInABacklog && !b.overtaken }
