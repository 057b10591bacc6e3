// Package sharing decides when the answer to one read may be given to another.
// fallback.LastGood shares answers over time, and package collapse among
// concurrent callers. Neither may ever give one user the answer of another.
//
// Two reads are the same if their keys are: see Read. But a key is made before
// inner policies and the base transport have run, and they may add a credential.
// Guard.Check looks for every trace of that, and Read.Fills for a sign that they would.
package sharing

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/seawall/seawall/call"
	"github.com/seawall/seawall/internal/idempotent"
	"github.com/seawall/seawall/internal/replay"
)

// A Key names the reads that may share an answer. It is a digest, so that no
// credential is kept and long ones take no room.
type Key [sha256.Size]byte

// A Read is one request as a policy that shares answers saw it.
type Read struct {
	Key      Key
	Resource Resource

	// What the key covers. These are copies, because they are still read when
	// the caller may have gone on to reuse its request.
	url     url.URL
	host    string
	fields  []field
	ignored []string

	call        *call.Call
	partitioned bool

	// What Watch learns.
	context watchedContext
	trace   httptrace.ClientTrace
	wire    atomic.Uint32 // the wire flags
}

// A field is one value of one header.
type field struct{ name, value string }

// noValue stands for a header that is named with no value, which stops a default.
const noValue = "\n"

// IsRead reports whether req is a GET or HEAD whose answer could serve another
// request. One that a write was redirected to is that write's result.
func IsRead(req *http.Request) bool {
	method := idempotent.FirstHop(req).Method
	return (method == "" || method == http.MethodGet || method == http.MethodHead) && !replay.HasBody(req) &&
		req.Header["Upgrade"] == nil && !HasDirective(req.Header, "no-store")
}

// NewRead returns the Read for an attempt that is about to be sent.
func NewRead(a *call.Attempt, rules Rules) *Read {
	a.Call().KeepLastSent()
	req := a.Head()
	r := &Read{
		Resource: ResourceOf(req), url: *req.URL, host: hostOf(req), fields: fieldsOf(req.Header, rules.IgnoreHeaders),
		ignored: rules.IgnoreHeaders, call: a.Call(), partitioned: rules.Partition != nil,
	}
	r.context.Context = a.Context()
	partition := ""
	if r.partitioned {
		partition = "=" + rules.Partition(a.Request())
	}
	text := appendTexts(make([]byte, 0, 1024), r.call.Client(), partition, cmp.Or(req.Method, http.MethodGet), r.host, req.URL.String())
	for _, f := range r.fields {
		text = appendTexts(text, f.name, f.value)
	}
	r.Key = sha256.Sum256(text)
	return r
}

func hostOf(req *http.Request) string { return cmp.Or(req.Host, req.URL.Host) }

// fieldsOf returns the part of header that a key covers, sorted by name.
func fieldsOf(header http.Header, ignored []string) []field {
	fields := make([]field, 0, len(header))
	for name, values := range header {
		if isIgnored(name, ignored) {
			continue
		}
		if len(values) == 0 {
			fields = append(fields, field{name, noValue})
		}
		for _, value := range values {
			if value, ok := withoutTracing(name, value); ok {
				fields = append(fields, field{name, value})
			}
		}
	}
	slices.SortStableFunc(fields, func(a, b field) int { return strings.Compare(a.name, b.name) })
	return fields
}

// appendTexts writes each text after its length, so that no two requests give the same bytes.
func appendTexts(to []byte, texts ...string) []byte {
	for _, text := range texts {
		to = append(binary.AppendUvarint(to, uint64(len(text))), text...)
	}
	return to
}

// has reports whether the key covers a value of the named header.
func (r *Read) has(name string) bool {
	return slices.ContainsFunc(r.fields, func(f field) bool { return f.isSet() && strings.EqualFold(f.name, name) })
}

func (f field) isSet() bool { return f.value != "" && f.value != noValue }
