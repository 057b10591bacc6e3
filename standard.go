package seawall

import (
	"cmp"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/bulkhead"
	"github.com/seawall/seawall/internal/standard"
	"github.com/seawall/seawall/internal/valid"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/retry"
	"github.com/seawall/seawall/timeout"
)

// DefaultTimeout bounds a call through Standard that has no deadline, unless a timeout is set.
const DefaultTimeout = standard.Backstop

// StandardConfig tunes Standard. Its zero value is ready to use.
type StandardConfig struct {
	// Name is the Name of each policy that has none of its own.
	Name string
	// Timeout bounds the wait for a response's headers over all attempts, and
	// each stall of its body. By default the caller's deadline rules, or
	// DefaultTimeout if there is none, and a call that a fallback would answer
	// gets 30 s. Negative turns all that off.
	Timeout time.Duration
	// AttemptTimeout does the same for each attempt. By default no attempt is
	// ended for being slow, and a safe one gets a backup request instead (see
	// retry.Config.BackupAfter). Negative means neither.
	AttemptTimeout time.Duration
	// Retry, Breaker and Bulkhead are the settings of each host's own. With a
	// Store, a host's breaker has the key that Breaker.ForHost gives it.
	Retry    retry.Config
	Breaker  breaker.Config
	Bulkhead bulkhead.Config
}

// Validate reports every invalid field.
func (c StandardConfig) Validate() error {
	return errors.Join(c.Retry.Validate(), c.Breaker.ForHost("").Validate(), c.Bulkhead.Validate())
}

// Standard returns the policies that suit most clients. Outermost first, they
// are a timeout for the call and then, for each host, a retry, a breaker, a
// bulkhead and any timeout for the attempt. With nothing set, they serve no
// fewer calls than a plain client. It panics if c is invalid.
func Standard(c StandardConfig) policies.Policy {
	if reflect.ValueOf(c).IsZero() {
		return standard.Chain(defaultSteps()...)
	}
	valid.Must(c.Validate())
	return standard.Chain(c.steps()...)
}

// Steps hold no state, so thousands of clients on the defaults can share theirs.
var defaultSteps = sync.OnceValue(StandardConfig{}.steps)

func (c StandardConfig) steps() []standard.Step {
	c.Retry.Name = cmp.Or(c.Retry.Name, c.Name)
	c.Breaker.Name = cmp.Or(c.Breaker.Name, c.Name)
	c.Bulkhead.Name = cmp.Or(c.Bulkhead.Name, c.Name)
	attempt := c.timeout("AttemptTimeout", c.AttemptTimeout)
	whole := standard.Timeout(c.timeout("Timeout", c.Timeout))
	if c.Timeout == 0 {
		whole = standard.DefaultTimeout(c.Name, "the default Timeout", attempt)
	}
	if c.AttemptTimeout == 0 {
		c.Retry = standard.WithBackups(c.Retry)
	}
	return []standard.Step{
		whole,
		standard.Retry(c.Retry),
		standard.Breaker(c.Breaker),
		standard.Bulkhead(c.Bulkhead),
		standard.Timeout(attempt),
	}
}

func (c *StandardConfig) timeout(setting string, d time.Duration) *timeout.Config {
	t := standard.After(d)
	if t != nil {
		t.Name, t.Setting = c.Name, setting
	}
	return t
}
