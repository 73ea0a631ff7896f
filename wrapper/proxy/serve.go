// Package proxy is the proxy of one launch or session. It reads the requests to the secrets' hosts, puts the real values
// into their headers and takes them out of the answers. It also carries the connections of a child's own network.
//
// It is the body of the program hermex-proxy, and of no use to another.
package proxy

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/standin"
)

type secret = standin.Secret

// A proxy is what all connections share. Once it serves, only the secrets change.
type proxy struct {
	secrets   atomic.Pointer[[]secret]
	login     string // what Proxy-Authorization has to hold, in base64
	authority *authority
	upstream  *upstream
	inner     handover // takes the tunnels that are read
	log       func(event)
	connected func(target) // a request to a secret's host has got its connection
}

// quiet is for the logs of net/http, which can quote a header.
var quiet = log.New(io.Discard, "", 0)

// Serve takes its order from the launcher, and serves until that connection ends.
func Serve(launcher io.ReadWriter) error {
	var o standin.Order
	orders := json.NewDecoder(launcher)
	err := orders.Decode(&o)
	if err != nil {
		return err
	}
	var sending sync.Mutex
	messages := json.NewEncoder(launcher)
	send := func(message any) {
		sending.Lock()
		defer sending.Unlock()
		_ = messages.Encode(message) // a launcher that is gone shows on reading
	}
	if o.Protocol != standin.Protocol && o.Protocol != standin.NetworkProtocol {
		send(standin.Ready{Refusal: newProblem("install both from one release", "hermex-proxy is of another release than the program that starts it")})
		return nil
	}
	if o.Folder != "" {
		if err := os.Mkdir(o.Folder, 0o700); err != nil {
			send(standin.Ready{Refusal: noFolder(err)})
			return nil
		}
	}
	p := &proxy{inner: handover{make(chan net.Conn)}, log: func(event) {}, connected: func(target) {}}
	if p.keep(o.Secrets); o.Log {
		p.log = func(e event) { send(e.Event) }
	} else if o.Warn {
		p.log = newFailures(func(e event) { send(e.Event) })
	}
	serve := func(*json.Decoder) { _, err = io.Copy(io.Discard, launcher) }
	answer := p.open(&o)
	if answer.Refusal == nil && o.Network != nil {
		serve, answer.Refusal = p.openNetwork(&o, launcher, send)
	} else if answer.Refusal == nil {
		answer.Address, answer.Refusal = p.openFront()
	}
	if send(answer); answer.Refusal == nil {
		go p.innerServer().Serve(p.inner) //nolint:errcheck // it serves until the process ends
		serve(orders)
	}
	return errors.Join(err, os.RemoveAll(o.Folder))
}

func (p *proxy) keep(secrets []secret) {
	secrets = slices.DeleteFunc(slices.Clone(secrets), func(s secret) bool { return len(s.Value) == 0 })
	p.secrets.Store(&secrets)
}

func noFolder(err error) *problem {
	return newProblem("set TMPDIR to a folder that you can write to; a unit needs PrivateTmp=", "cannot make a folder for the proxy's certificates: %v", fault.Cause(err))
}

// open prepares the way to the servers, and for secrets the certificates that the child is to trust.
func (p *proxy) open(o *standin.Order) standin.Ready {
	if refusal := useProxies(o.Settings); refusal != nil {
		return standin.Ready{Refusal: refusal}
	}
	if o.Folder == "" { // only a proxy of the caller's can need them
		p.upstream = newUpstream(func() []byte { roots, _ := readRoots(o.Settings); return roots })
		return standin.Ready{}
	}
	roots, warnings := readRoots(o.Settings)
	p.upstream = newUpstream(func() []byte { return roots })
	var err error
	if p.authority, err = newAuthority(o.Secrets); err != nil {
		return standin.Ready{Refusal: newProblem("check the secrets' hosts", "cannot make a CA for the launch: %v", err)}
	}
	// Whatever the umask is, a child that becomes another user has to read the certificates too.
	bundle := filepath.Join(o.Folder, standin.Bundle)
	if err := errors.Join(os.WriteFile(bundle, append(p.authority.pem(), roots...), 0o600), os.Chmod(bundle, 0o444), os.Chmod(o.Folder, 0o755)); err != nil {
		return standin.Ready{Refusal: noFolder(err)}
	}
	return standin.Ready{Warnings: warnings}
}

// openFront listens for the clients of a child that has the host's network.
func (p *proxy) openFront() (address string, refusal *problem) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return "", newProblem("a unit needs AF_INET in RestrictAddressFamilies=", "the proxy for secrets with hosts cannot listen on loopback: %v", err)
	}
	login := "hermex:" + rand.Text() // every user of the machine can reach the port
	p.login = base64.StdEncoding.EncodeToString([]byte(login))
	front := &http.Server{Handler: p, ReadHeaderTimeout: time.Minute, ErrorLog: quiet}
	go front.Serve(listener) //nolint:errcheck // it serves until the process ends
	return "http://" + login + "@" + listener.Addr().String(), nil
}
