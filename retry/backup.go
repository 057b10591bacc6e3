package retry

import (
	"net/http"
	"time"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/idempotent"
	"github.com/seawall/seawall/internal/mono"
	"github.com/seawall/seawall/internal/replay"
	"github.com/seawall/seawall/policies"
)

// silentFor is how long a host under load must have answered nothing to get no backups.
const silentFor = time.Second

// mayBackUp reports whether the attempt about to be sent may get a backup.
func (r *run) mayBackUp() bool {
	req := r.attempt.Head()
	return r.BackupAfter > 0 && !r.backedUp && !r.resuming && r.attempts+1 != r.MaxAttempts &&
		idempotent.Safe(req.Method) && !replay.HasBody(req)
}

// A backupPolicy is a Policy as call.SendWithBackup sees it.
type backupPolicy Policy

// Backup implements call.BackupPolicy.
func (p *backupPolicy) Backup(first *call.Attempt, waited time.Duration) (*call.Attempt, time.Duration) {
	c, notes, later := &p.config.Load().Config, first.Call().Notes(), waited/4
	if !first.Call().InFlight() { // it is in a queue, which a backup would only lengthen
		return nil, later
	}
	if times := notes.Times(); times != nil {
		if early := 2*times.Slowest() - waited; early > 0 {
			return nil, early
		}
		// The trouble is the host's, and not this attempt's. One that has never answered may just be slow.
		if now := mono.Now(); times.Silence(now) >= silentFor && (!times.HasAnswered() || !p.mayProbe(now)) {
			return nil, later
		}
	}
	if p.config.Load().underSDK(first.Head()) || !c.wouldRetryTimeout(first.Request()) {
		return nil, 0
	}
	// The first attempt may yet be answered, so those that have failed come first for the budget.
	if (*Policy)(p).spend(c, policies.Low) != "" {
		return nil, later
	}
	second, err := first.Beside()
	if err != nil {
		p.budget.Earn(1)
		return nil, 0
	}
	first.Emit(policies.Event{Kind: policies.BackupSent, Policy: kind, Name: c.Name, Attempt: second.Number(), Wait: waited})
	return second, 0
}

// silentBackupEvery is how often a silent host gets a backup all the same. Connections
// that were silently dropped look just like it, and the pool gives the backup a new one.
const silentBackupEvery = 2 * time.Second

func (p *backupPolicy) mayProbe(now mono.Time) bool {
	last := p.probed.Load()
	return now.Sub(mono.Time(last)) >= silentBackupEvery && p.probed.CompareAndSwap(last, int64(now))
}

// wouldRetryTimeout asks the user's predicates about an attempt at req that got no answer.
func (c *Config) wouldRetryTimeout(req *http.Request) bool {
	return (c.If == nil || c.If(req, nil, call.ErrTimeout)) && (c.Resend == nil || c.Resend(req, nil, call.ErrTimeout))
}
