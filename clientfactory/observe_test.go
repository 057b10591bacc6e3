package clientfactory_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/clientfactory"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/wrap"
)

// An onWalk is an empty group that runs whenever it is walked.
type onWalk func()

func (onWalk) Wrap(next http.RoundTripper) http.RoundTripper { return next }

func (f onWalk) Members() []policies.Node {
	f()
	return nil
}

func TestObserversMissNoChangeOfABreakerThatReplaceKeeps(t *testing.T) {
	f, b, events, changes := clientfactory.New(), breaker.New(breaker.Config{}), new(testkit.Events), 0
	f.Observe(events)
	require.NoError(t, f.Register("a", clientfactory.Config{Policies: []policies.Policy{b}}))
	flap := onWalk(func() {
		b.ForceOpen()
		b.Reset()
		changes += 2
	})
	require.NoError(t, f.Replace("a", clientfactory.Config{Policies: []policies.Policy{flap, b}}))
	require.Positive(t, changes)
	assert.Len(t, events.Of(policies.StateChanged), changes)
}

func TestEventsFollowABreakerThatReplaceMovesOrDrops(t *testing.T) {
	f, b, events := clientfactory.New(), breaker.New(breaker.Config{}), new(testkit.Events)
	f.Observe(events)
	at := func(pattern string) clientfactory.Config {
		return clientfactory.Config{Policies: []policies.Policy{wrap.Routes(map[string]policies.Policy{pattern: b})}}
	}
	require.NoError(t, f.Register("a", at("/old")))
	require.NoError(t, f.Replace("a", at("/new")))
	b.ForceOpen()
	require.NoError(t, f.Replace("a", clientfactory.Config{}))
	b.Reset()
	changes := events.Of(policies.StateChanged)
	require.Len(t, changes, 1)
	assert.Equal(t, "/new", changes[0].Resource)
}
