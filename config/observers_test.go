package config_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seawall/seawall"
	"github.com/seawall/seawall/breaker"
	"github.com/seawall/seawall/config"
	"github.com/seawall/seawall/internal/testkit"
	"github.com/seawall/seawall/policies"
	"github.com/seawall/seawall/seawalltest"
)

func TestObserverOfAChangeThatAReloadCausesMayUseTheClientAndTheFactory(t *testing.T) {
	r := load(t, one("breaker: on"), config.WithStore(new(fleet)))
	require.NoError(t, r.get("a").Err)
	seen := make(chan breaker.State, 1)
	r.factory.Observe(policies.ObserverFunc(func(_ context.Context, e policies.Event) {
		if e.Kind == policies.StateChanged {
			assert.NoError(t, testkit.GetURL(r.client("a"), "http://alerts.test/").Err)
			seen <- find[*breaker.Breaker](r, "a")[0].State()
		}
	}))
	r.edit(one("breaker: {shared: true, key: down}")) // the fleet has that circuit open
	assert.Equal(t, breaker.Open, <-seen)
}

func TestCallbackOfABreakerThatJoinsAnOpenCircuitMayUseItsClient(t *testing.T) {
	var transport *seawall.Transport
	seen := make(chan error, 1)
	transport = seawall.NewTransport(seawalltest.New(), seawall.Standard(seawall.StandardConfig{Breaker: breaker.Config{
		Store: new(fleet), Key: "down",
		OnStateChange: func(breaker.Change) { seen <- testkit.Get(transport).Err },
	}}))
	require.ErrorIs(t, testkit.Get(transport).Err, breaker.ErrOpen)
	assert.ErrorIs(t, <-seen, breaker.ErrOpen)
}
