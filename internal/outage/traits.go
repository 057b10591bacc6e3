package outage

import (
	"cmp"
	"hash/maphash"
	"net/http"
	"slices"
	"strings"

	"github.com/seawall/seawall/internal/idempotent"
	"github.com/seawall/seawall/internal/mono"
)

// The positions of Traits.
const (
	hostTrait = iota // for a breaker that several hosts share
	methodTrait
	credentialTrait
	firstSegment
	positions = firstSegment + 6
)

// Traits are hashes of what may tell the calls that fail from those that work:
// the host, the method, the credential and each of the first path segments. The
// zero Traits describe a call that is not a request.
type Traits [positions]uint32

var seed = maphash.MakeSeed()

// credentialHeaders are the usual places of a caller's identity. The Cookie
// header is not one: it varies too much to name a tenant.
var credentialHeaders = [...]string{"Authorization", "X-Api-Key", "Api-Key", "X-Goog-Api-Key", "X-Auth-Token", "Private-Token"}

// CallOf describes an attempt at req as far as the record of its outcome needs.
func CallOf(req *http.Request, attempt int) Call {
	return Call{Traits: TraitsOf(req), Safe: idempotent.Safe(req.Method), Retry: attempt > 1, Deadline: mono.Never}
}

// TraitsOf returns the traits of req.
func TraitsOf(req *http.Request) (t Traits) {
	hash := func(s string) uint32 { return uint32(maphash.String(seed, s)) } //nolint:gosec // half a hash is enough
	t[methodTrait] = hash(cmp.Or(req.Method, http.MethodGet))
	for _, name := range credentialHeaders {
		for _, value := range req.Header[name] {
			t[credentialTrait] += hash(value)
		}
	}
	if req.URL == nil {
		return t
	}
	t[hostTrait] = hash(req.URL.Host)
	if user := req.URL.User; user != nil {
		t[credentialTrait] += hash(user.Username())
	}
	rest, more := strings.TrimPrefix(req.URL.Path, "/"), true
	for i := firstSegment; i < positions && more; i++ {
		var segment string
		segment, rest, more = strings.Cut(rest, "/")
		t[i] = hash(segment)
	}
	return t
}

const valuesKept = 8

// A pattern is the traits of some failed calls. A position that has seen more
// values than it can keep, as one that holds ids will, tells nothing and is ignored.
type pattern struct {
	values [positions][valuesKept]uint32
	seen   [positions]uint8 // up to valuesKept+1, which means ignored
}

func (p *pattern) add(t *Traits) {
	for i, value := range t {
		if p.allows(i, value) {
			continue
		}
		if p.seen[i] < valuesKept {
			p.values[i][p.seen[i]] = value
		}
		p.seen[i]++
	}
}

// addAll makes p match every call.
func (p *pattern) addAll() {
	for i := range p.seen {
		p.seen[i] = valuesKept + 1
	}
}

// forget drops the values that p has seen. The positions that are ignored stay so.
func (p *pattern) forget() {
	for i, seen := range p.seen {
		if seen <= valuesKept {
			p.seen[i] = 0
		}
	}
}

// matches reports whether t is like the failed calls: it has no value that they all lacked.
func (p *pattern) matches(t *Traits) bool { return p.differences(t) == 0 }

// differences counts the values of t that the failed calls all lacked.
func (p *pattern) differences(t *Traits) (n int) {
	for i, value := range t {
		if !p.allows(i, value) {
			n++
		}
	}
	return n
}

func (p *pattern) allows(position int, value uint32) bool {
	seen := p.seen[position]
	return seen > valuesKept || slices.Contains(p.values[position][:seen], value)
}
