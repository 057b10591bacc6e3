package retry

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/seawall/seawall/internal/body"
)

const unknown = -1

// An extent is the bytes of one version of an object that a response has yet to yield.
type extent struct {
	source         *url.URL // an ETag means nothing at another URL, where a failover may lead
	etag, encoding string
	next, end      int64 // end is one past the last byte, or unknown
	total          int64 // the object's length, or unknown
}

// extentOf returns what resp holds, if a range request could fetch any part of it again.
func extentOf(resp *http.Response) (e extent, ok bool) {
	tags := resp.Header["Etag"]
	if len(tags) != 1 || !strong(tags[0]) {
		return e, false
	}
	// Offsets into what the transport decompressed are not the server's, and the
	// trailers of a part would not describe the whole.
	if len(resp.Header["Content-Encoding"]) > 1 || resp.Uncompressed || len(resp.Trailer) > 0 || body.Stream(resp) {
		return e, false
	}
	e = extent{etag: tags[0], encoding: resp.Header.Get("Content-Encoding"), end: unknown, total: unknown}
	if resp.Request != nil {
		e.source = resp.Request.URL
	}
	switch ranges := resp.Header["Content-Range"]; {
	case resp.StatusCode == http.StatusPartialContent && len(ranges) == 1:
		// Only Content-Length, which the transport enforces, can show before the
		// first byte is passed on that the body is not what Content-Range says.
		ok = e.parseRange(ranges[0]) && resp.ContentLength == e.end-e.next
	case resp.StatusCode != http.StatusOK || len(ranges) > 0:
	case resp.ContentLength > 0:
		e.end, e.total, ok = resp.ContentLength, resp.ContentLength, true
	default:
		ok = e.encoding == "" // compressing on the fly need not give the same bytes twice
	}
	return e, ok
}

func hasETag(resp *http.Response) bool { return len(resp.Header["Etag"]) > 0 }

func strong(etag string) bool { return len(etag) > 2 && etag[0] == '"' && etag[len(etag)-1] == '"' }

// parseRange reads a Content-Range of the form "bytes 100-199/1000".
func (e *extent) parseRange(value string) bool {
	unit, rest, _ := strings.Cut(value, " ")
	first, rest, _ := strings.Cut(rest, "-")
	last, total, _ := strings.Cut(rest, "/")
	e.next, e.end, e.total = offset(first), offset(last)+1, offset(total)
	return strings.EqualFold(unit, "bytes") && e.next != unknown && e.next < e.end && e.end <= e.total
}

func offset(digits string) int64 {
	n, err := strconv.ParseUint(digits, 10, 62)
	if err != nil {
		return unknown
	}
	return int64(n)
}

// ask makes header a request for e and nothing else.
func (e *extent) ask(header http.Header) {
	for name := range header { // the caller's may not be in canonical form
		if strings.EqualFold(name, "Range") || strings.EqualFold(name, "If-Range") {
			delete(header, name)
		}
	}
	span := "bytes=" + strconv.FormatInt(e.next, 10) + "-"
	if e.end != e.total {
		span += strconv.FormatInt(e.end-1, 10)
	}
	header.Set("Range", span)
	header.Set("If-Range", e.etag)
}

// continueWith reports whether resp holds exactly e, and if so learns the length from it.
func (e *extent) continueWith(resp *http.Response) bool {
	got, ok := extentOf(resp)
	want := *e
	if want.total == unknown {
		want.end, want.total = got.total, got.total
	}
	if want.source != nil && got.source != nil && want.source.String() == got.source.String() {
		want.source = got.source
	}
	if !ok || resp.StatusCode != http.StatusPartialContent || got != want {
		return false
	}
	*e = got
	return true
}
