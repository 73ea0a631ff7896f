package proxy

import (
	"compress/gzip"
	"compress/zlib"
	"io"
	"net/http"
	"strings"
	"sync"
)

// askForReadable keeps a request from asking for an answer in which a value could pass unseen.
func askForReadable(h http.Header) {
	accepted := "identity"
	if strings.Contains(h.Get("Accept-Encoding"), "gzip") && h.Get("Range") == "" { // a part of it cannot be unpacked
		accepted = "gzip"
	}
	h.Set("Accept-Encoding", accepted)
	h.Del("Grpc-Accept-Encoding")
	h.Del("Sec-Websocket-Extensions")
	if !strings.EqualFold(h.Get("Upgrade"), "websocket") {
		h.Del("Upgrade")
		h.Del("Connection")
	}
}

// makeReadable sees to it that no value passes inside a packed answer, or returns a *problem. A
// file keeps its bytes, which may have a checksum, unless a value is in them.
func makeReadable(res *http.Response, f *forms, late func()) error {
	encoding := strings.ToLower(strings.Join(res.Header.Values("Content-Encoding"), ","))
	packedInside := res.Header.Get("Sec-Websocket-Extensions") != "" || strings.TrimPrefix(res.Header.Get("Grpc-Encoding"), "identity") != ""
	var unpack unpacker
	switch {
	case packedInside:
	case encoding == "" || encoding == "identity" || res.Body == http.NoBody || res.ContentLength == 0 || res.Request.Method == http.MethodHead:
		return nil
	case res.StatusCode == http.StatusPartialContent || res.StatusCode == http.StatusSwitchingProtocols:
	case encoding == "gzip" || encoding == "x-gzip":
		unpack = func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case encoding == "deflate":
		unpack = func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) }
	}
	if unpack == nil {
		return newProblem("have the server answer whole, with gzip or without compression", "the answer is compressed in a way that cannot be searched for a secret, so it is withheld")
	}
	var packed io.Reader = res.Body
	if !isLiveText(res) {
		body := newPackedBody(res.Body, unpack, f, late)
		if body.searchStart(res.ContentLength < 0); body.err != errHoldsValue {
			res.Body = body
			return nil
		}
		packed = io.MultiReader(&body.held, packed)
	}
	res.Body, res.ContentLength = struct {
		io.Reader
		io.Closer
	}{unpack.lazily(packed), res.Body}, -1
	res.Header.Del("Content-Encoding")
	res.Header.Del("Content-Length")
	return nil
}

// isLiveText knows text that is packed only for the way, as events are. A value can come late in it, and must not end it.
func isLiveText(res *http.Response) bool {
	kind, path := strings.ToLower(res.Header.Get("Content-Type")), res.Request.URL.Path
	isText := strings.HasPrefix(kind, "text/") || strings.Contains(kind, "json") || strings.Contains(kind, "xml")
	return isText && res.ContentLength < 0 && !strings.HasSuffix(path, ".gz") && !strings.HasSuffix(path, ".tgz")
}

type unpacker func(io.Reader) (io.Reader, error)

// lazily opens the reader at its first read, so that the headers need not wait for it.
func (u unpacker) lazily(packed io.Reader) io.Reader {
	return lazyReader(sync.OnceValues(func() (io.Reader, error) { return u(packed) }))
}

type lazyReader func() (io.Reader, error)

func (open lazyReader) Read(p []byte) (int, error) {
	r, err := open()
	if err != nil {
		return 0, err
	}
	return r.Read(p)
}
