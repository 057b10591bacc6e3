// Package callctx holds the context key under which a call is found. It lets
// package policies read a call without importing package call, which imports it.
package callctx

import (
	"context"

	"github.com/seawall/seawall/internal/mono"
)

// Key is the only context key that a call uses. Its value is a View.
type Key struct{}

// ObserversKey is the context key of policies.WithObserver.
type ObserversKey struct{}

// A View is what a context can tell of its call, while that runs or afterwards.
type View interface {
	// Attempt returns the number of this context's attempt, and Attempts how many the call has begun.
	Attempt() int
	Attempts() int
	// Client returns the client's name, and Route the pattern that the call matched.
	Client() string
	Route() string
	// Due returns when the first of the limits around this context expires, or mono.Never.
	Due() mono.Time
}

// From returns the View in ctx, or nil.
func From(ctx context.Context) View {
	v, _ := ctx.Value(Key{}).(View)
	return v
}

// A Leftover is a context that a finished call put around its caller's.
type Leftover interface {
	// Callers returns the caller's context. The parameter keeps the contexts of other packages from matching.
	Callers(Key) context.Context
}
