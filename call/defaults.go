package call

import (
	"net/http"
	"net/url"
)

// Defaults are what a factory's client adds to its requests. Do not change them.
type Defaults struct {
	BaseURL *url.URL
	Header  http.Header
	Query   url.Values
}

// Defaults returns those of the call's client or, if that has none and is the
// base of another client, of that one.
func (c *Call) Defaults() Defaults {
	switch e := c.readExtras(); {
	case e.defaults != nil:
		return *e.defaults
	case e.within != nil:
		return e.within.call.Defaults()
	}
	return Defaults{}
}

// BaseURL returns the base URL of the call's client, or nil. Do not change it.
func (c *Call) BaseURL() *url.URL {
	if d := c.readExtras().defaults; d != nil {
		return d.BaseURL
	}
	return nil
}
