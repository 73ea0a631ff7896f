package proxy

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"github.com/hermex-dev/hermex/wrapper/internal/hosts"
)

var errNoHello = errors.New("it starts as TLS does, and has no hello that can be read")

// mayBeTLS goes by the kinds of record, any of which a server might pass over before a hello.
func mayBeTLS(first byte) bool { return 20 <= first && first <= 24 }

// readHello reads the start of a connection that may be TLS. It returns what it has read, and the name that the client asks for, if any.
// Away from port 443, the version of SSL 3 is taken for chance: a message of MongoDB can start so.
func readHello(client io.Reader, port uint16) (start []byte, name string, err error) {
	var read bytes.Buffer
	client = io.TeeReader(client, &read)
	head := make([]byte, 3)
	if _, err := io.ReadFull(client, head); err != nil || !mayBeTLS(head[0]) || head[1] != 3 || head[2] == 0 && port != hosts.HTTPS {
		return read.Bytes(), "", nil
	}
	err = errNoHello
	_ = tls.Server(overheard{reader: io.MultiReader(bytes.NewReader(head), client)}, &tls.Config{ // it always ends in an error
		GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			name, err = hello.ServerName, nil
			return nil, io.EOF
		},
	}).Handshake()
	return read.Bytes(), name, err
}

// overheard is a connection on which nothing is answered.
type overheard struct {
	net.Conn
	reader io.Reader
}

func (o overheard) Read(p []byte) (int, error) { return o.reader.Read(p) }
func (overheard) Write([]byte) (int, error)    { return 0, io.ErrClosedPipe }
