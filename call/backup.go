package call

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/async"
	"github.com/seawall/seawall/internal/body"
	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/guard"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/policies"
)

// ErrLost is the cause with which an attempt is cancelled when another of the
// same call has been answered. It matches context.Canceled, and so is no verdict.
var ErrLost = fmt.Errorf("another attempt was answered first: %w", context.Canceled)

// A BackupPolicy decides whether a slow attempt gets a backup.
type BackupPolicy interface {
	// Backup is asked, on a goroutine of its own, while first still waits for its
	// headers. It returns the attempt to send, from first.Beside, or else nil and
	// how long to wait before asking again. A wait of 0 means never.
	Backup(first *Attempt, waited time.Duration) (second *Attempt, askAgain time.Duration)
}

// SendWithBackup is Send, except that an attempt which has waited for after may
// be joined by a second. The first to succeed is returned, and the other is
// cancelled, but a 4xx or a fallback's answer to the second is returned only if the
// first fails. Until there is a second it costs no goroutine, and shares the timer of the limits.
//
// Call it as soon as the attempt has arrived, and go on with live. That is a itself
// unless a backup was sent. Then it is a copy, because a's context ends if a loses.
func (a *Attempt) SendWithBackup(
	after time.Duration, policy BackupPolicy, next http.RoundTripper,
) (live *Attempt, resp *http.Response, err error) {
	// Cancelling the loser takes a context that no policy further out will use again.
	// That of a limit will do, if a came straight from it and is the first to ask.
	if !a.cameStraight() || a.scope.backup.policy != nil {
		s := a.beginScope(&noLimit)
		defer s.finishUnlessReading()
		s.stepIn()
		live, resp, err = s.SendWithBackup(after, policy, next)
		if s.gotHeaders(resp); live == &s.Attempt {
			return a, resp, err
		}
		return a.WithContext(a.ctx), resp, err // live ends with s
	}
	s := a.scope
	s.startBackup(after, policy, next)
	defer s.cancelBackup() // after a panic too
	a.PassStraight()
	resp, err = a.Send(next)
	r := s.stopBackup()
	if r == nil {
		return a, resp, err
	}
	resp, err = r.finish(s, resp, err)
	return &r.live, resp, err
}

var noLimit Limit

// A backup is the state of the one SendWithBackup that a scope may have.
type backup struct {
	policy  BackupPolicy // nil if there is none
	next    http.RoundTripper
	baggage *baggage             // the attempt's, which changes as that goes further in
	due     atomic.Int64         // the mono.Time at which to ask the policy, or 0
	race    atomic.Pointer[race] // nil until the policy is first asked
}

func (b *backup) nextDue() mono.Time {
	if due := b.due.Load(); due != 0 {
		return mono.Time(due)
	}
	return mono.Never
}

func (s *scope) startBackup(after time.Duration, policy BackupPolicy, next http.RoundTripper) {
	b := &s.backup
	b.policy, b.next, b.baggage = policy, next, s.baggage.Load()
	s.scheduleBackup(s.began, after)
}

func (s *scope) scheduleBackup(now mono.Time, after time.Duration) {
	due := now.Add(after)
	s.backup.due.Store(int64(due))
	s.call.ringBy(now, due)
}

// pollBackup asks the policy if a backup is due, and returns when one next is. The timer's lock is held.
func (s *scope) pollBackup(now mono.Time) mono.Time {
	b := &s.backup
	if due := b.nextDue(); now >= due {
		if b.race.Load() == nil { // before due is taken, so that stopBackup either prevents the backup or finds the race
			b.race.Store(newRace(s))
		}
		if b.due.CompareAndSwap(int64(due), 0) {
			go s.askForBackup(b.race.Load())
		}
	}
	return b.nextDue()
}

// stopBackup lets no backup begin any more. It returns the race if a backup
// was sent and its outcome has not been taken.
func (s *scope) stopBackup() *race {
	if s.backup.due.Load() != 0 {
		s.backup.due.Store(0)
	}
	r := s.backup.race.Load()
	if r == nil {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.firstEnded = true; r.results == nil {
		return nil
	}
	return r
}

// cancelBackup ends a backup whose outcome has not been taken.
func (s *scope) cancelBackup() {
	if r := s.stopBackup(); r != nil {
		r.stop(ErrLost)
		async.CloseLateResults(r.results, 1)
	}
}

func (s *scope) askForBackup(r *race) {
	defer guard.Log("the decision on a backup") // no caller is here to recover, and the first attempt goes on
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.firstEnded || s.Err() != nil {
		return
	}
	b := &s.backup
	second, askAgain := b.policy.Backup(&r.live, mono.Now().Sub(s.began))
	if second == nil {
		if askAgain > 0 {
			s.scheduleBackup(mono.Now(), askAgain)
		}
		return
	}
	second, r.stop = second.Fork()
	r.results = make(chan async.Result, 1)
	async.Go(0, func() (*http.Response, error) {
		resp, err := second.Send(b.next)
		// A server may refuse a backup just for being one: the work is under way, or a nonce is spent.
		if second.Outcome(resp, err) == policies.Success && resp.StatusCode < http.StatusBadRequest && !FromFallback(resp) {
			r.cancelFirst(s)
		} else if resp != nil {
			resp = second.ReadAhead(resp) // or it would hold its slots for as long as the first attempt waits
		}
		return resp, err
	}, r.results)
}

// A race is a first attempt, on the caller's goroutine, and its backup.
type race struct {
	// The scope's own context ends if the first attempt loses. So all that comes
	// later gets this one, which is beside it and ends with the limit.
	context cancel.Context
	live    Attempt

	mu         sync.Mutex // held while the policy is asked
	firstEnded bool
	firstLost  bool
	stop       context.CancelCauseFunc // cancels the second
	results    chan async.Result       // nil until the second is sent, and again once it is dealt with
}

func newRace(s *scope) *race {
	r := new(race)
	r.context.StartBeside(&s.context)
	r.live.inherit(&r.context, &s.Attempt, s.req)
	r.live.baggage.Store(s.backup.baggage)
	return r
}

func (r *race) cancelFirst(s *scope) {
	r.mu.Lock()
	r.firstLost = !r.firstEnded
	lost := r.firstLost
	r.mu.Unlock()
	if lost {
		s.context.Cancel(context.Canceled, ErrLost)
	}
}

// finish returns the better of the first attempt's outcome and the second's.
func (r *race) finish(s *scope, resp *http.Response, err error) (*http.Response, error) {
	r.mu.Lock()
	lost := r.firstLost
	r.mu.Unlock()
	if !lost && s.Outcome(resp, err) == policies.Success {
		return resp, nil
	}
	if !lost && err != nil && r.live.errNow() != nil {
		return nil, err // the first was cut short and did not fail, so a refusal of the second is no answer
	}
	if lost {
		body.Close(resp)
		resp = nil
	} else if resp != nil {
		resp = s.ReadAhead(resp) // or it might hold the very slot that the second waits for
	}
	second := <-r.results
	r.mu.Lock()
	r.results = nil
	r.mu.Unlock()
	if second.Resp == nil {
		r.stop(nil)
		if second.Panicked() {
			body.Close(resp)
			second.Raise()
		}
		return resp, err
	}
	body.Close(resp)
	s.OnEnd(second.Resp, EndFunc(func(error) { r.stop(nil) }))
	return second.Resp, nil
}
