package policies

import (
	"cmp"
	"context"
	"net/http"
	"slices"

	"github.com/seawall/seawall/internal/callctx"
	"github.com/seawall/seawall/internal/guard"
	"github.com/seawall/seawall/internal/redact"
)

// Observers is an Observer that passes each event to several. It makes the text
// of the event's error safe to log, and a panic in one observer spares the rest.
type Observers []Observer

// Observe implements Observer.
func (all Observers) Observe(ctx context.Context, e Event) {
	if len(all) == 0 {
		return
	}
	switch e.Err.(type) { //nolint:errorlint // a wrapper's text is not ours
	case nil, *Error, *redact.Error:
	default:
		if e.Kind != Reloaded { // that error is about a file, and its loader words it
			e.Err = &redact.Error{Err: e.Err}
		}
	}
	for _, o := range all {
		observe(ctx, o, &e)
	}
}

func observe(ctx context.Context, o Observer, e *Event) {
	defer guard.Log("an observer")
	o.Observe(ctx, *e)
}

// WithObserver returns a context whose requests send their events to o, as well
// as to any observers that they already have.
func WithObserver(ctx context.Context, o Observer) context.Context {
	return context.WithValue(ctx, callctx.ObserversKey{}, append(slices.Clip(requestObservers(ctx)), o))
}

func requestObservers(ctx context.Context) Observers {
	observers, _ := ctx.Value(callctx.ObserversKey{}).(Observers)
	return observers
}

// Observed reports whether anything receives the events of a request with this context.
func Observed(ctx context.Context) bool {
	return len(requestObservers(ctx)) > 0 || clientObserver(ctx) != nil
}

// clientObserver returns the observers of the client that ctx's call is in, as one, or nil.
func clientObserver(ctx context.Context) Observer {
	if c := runningCall(ctx); c != nil {
		return c.Observer()
	}
	return nil
}

// Emit sends e to the observers of req and of its client, after filling in
// Client, Host, Resource, Method and, unless it is set, Attempt. With no
// observer it allocates nothing.
func Emit(req *http.Request, e Event) {
	ctx := req.Context()
	client, own := clientObserver(ctx), requestObservers(ctx)
	if client == nil && len(own) == 0 {
		return
	}
	e.describe(req)
	if client != nil {
		client.Observe(ctx, e)
	}
	own.Observe(ctx, e)
}

func (e *Event) describe(req *http.Request) {
	ctx := req.Context()
	e.Client, e.Host, e.Resource = Client(ctx), Host(req), Resource(ctx)
	if e.Host != "" { // work that Do guards has neither a host nor a method
		e.Method = cmp.Or(req.Method, http.MethodGet)
	}
	if e.Attempt == 0 {
		e.Attempt = Attempt(ctx)
	}
	if a, ok := callctx.From(ctx).(interface{ Endpoint() string }); ok && e.Endpoint == "" {
		e.Endpoint = a.Endpoint()
	}
}
