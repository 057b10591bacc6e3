package call

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seawall/seawall/internal/cancel"
	"github.com/seawall/seawall/internal/mono"
)

// A timer is the one alarm that all the limits of a call share. Progress only
// moves a deadline; the alarm finds that out when it rings, and sets itself again.
//
// A backstop or a backup can do nothing but end a context. So the alarm is not
// set for those until the call is watched: until something waits on one of
// its contexts, or polls one. Package net/http does so for every request.
type timer struct {
	mu      sync.Mutex
	scopes  *scope // those that are running, the innermost first
	alarm   *cancel.Alarm
	ringsAt atomic.Int64 // a mono.Time, or 0 while the alarm is not set
}

// add puts s on the timer.
func (c *Call) add(s *scope) {
	c.mu.Lock()
	s.sibling, c.scopes = c.scopes, s
	c.setAlarm(s.began, s.ownDue())
	c.mu.Unlock()
}

// remove takes s off the timer, and stops that after the last. The lock is held.
func (c *Call) remove(s *scope) {
	for at := &c.scopes; *at != nil; at = &(*at).sibling {
		if *at == s {
			*at = s.sibling
			break
		}
	}
	if c.scopes == nil && c.alarm != nil {
		c.client.Alarms.Put(c.alarm)
		c.alarm = nil
		c.ringsAt.Store(0)
	}
}

// watch sets the alarm for the limits that are running, and for all later ones.
func (c *Call) watch() {
	if c.has(watched) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.set(watched) || c.scopes == nil {
		return
	}
	now, next := mono.Now(), mono.Never
	for s := c.scopes; s != nil; s = s.sibling {
		_, due := s.nextBound(now)
		next = min(next, due, s.backup.nextDue())
	}
	c.setAlarm(now, next)
}

// watchedContext returns the attempt's context for something that will wait on it, or poll it.
func (a *Attempt) watchedContext() context.Context {
	a.call.watch()
	return a.ctx
}

func (c *Call) ringsBy(at mono.Time) bool {
	ringsAt := mono.Time(c.ringsAt.Load())
	return at == mono.Never || (ringsAt != 0 && ringsAt <= at)
}

// ringBy makes the alarm ring no later than at.
func (c *Call) ringBy(now, at mono.Time) {
	if c.has(watched) && !c.ringsBy(at) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.setAlarm(now, at)
	}
}

// setAlarm is ringBy with the lock held.
func (c *Call) setAlarm(now, at mono.Time) {
	if !c.has(watched) || c.scopes == nil || c.ringsBy(at) {
		return
	}
	if c.alarm != nil {
		c.ringsAt.Store(int64(at))
		c.alarm.Reset(at.Sub(now))
		return
	}
	at = min(at, now.Add(firstRing))
	c.ringsAt.Store(int64(at))
	c.alarm = c.client.Alarms.Set(at.Sub(now), (*sleeper)(c))
}

// firstRing is the latest that an alarm is first set for. Most calls end sooner,
// and then the shorter limits further in need not set it again.
const firstRing = 5 * time.Second

// A sleeper is a Call as its alarm sees it.
type sleeper Call

// Wake ends the scopes whose limits have expired, and begins the backups that are due.
func (w *sleeper) Wake() {
	c := (*Call)(w)
	for s := c.findExpired(); s != nil; s = c.findExpired() {
		s.expire()
	}
}

// findExpired returns the outermost scope whose limit has just expired, since
// that ends those inside it. If there is none, it sets the alarm for the next.
func (c *Call) findExpired() (expired *scope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ringsAt.Store(0) // first, so that a Read that begins now sets the alarm itself
	now, next, why := mono.Now(), mono.Never, noBound
	for s := c.scopes; s != nil; s = s.sibling {
		if s.expired.Load() != int32(noBound) || s.ended() {
			continue
		}
		if b, due := s.nextBound(now); now >= due {
			expired, why = s, b
		} else {
			next = min(next, due, s.pollBackup(now))
		}
	}
	if expired == nil {
		c.setAlarm(now, next)
		return nil
	}
	if u := c.readExtras().upload.Load(); why == headers && u != nil && u.body.Blocked() {
		why = stalledUpload
	}
	expired.expired.Store(int32(why))
	if expired.body != nil {
		expired.body.expired.CompareAndSwap(nil, expired)
	}
	return expired
}
