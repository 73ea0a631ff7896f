package supervise

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/forked/keeper"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/mounts"
)

// A mounter has the keeper add mounts to its child's view.
type mounter struct {
	socket *os.File
	keeper int
}

// openMounter gives a launch with a view the keeper's end, which the caller closes when the keeper has it.
func openMounter(launch *keeper.Launch) (*mounter, error) {
	if launch.View.Len() == 0 {
		return nil, nil
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	launch.Mounter = pair[1]
	return &mounter{socket: os.NewFile(uintptr(pair[0]), "mounter")}, nil
}

func (m *mounter) close() {
	if m != nil {
		m.socket.Close()
	}
}

func (m *mounter) Root() string {
	fs := procFS{dir: "/proc"}
	if name, _ := fs.find(m.keeper); name != "" {
		return fs.dir + "/" + name + "/root"
	}
	return ""
}

func (m *mounter) Mount(step mounts.Step) error {
	packet := mounts.Pack(step)
	if packet == nil {
		return syscall.EFBIG
	}
	var answer keeper.Message
	_, err := m.socket.Write(packet)
	if err == nil {
		_, err = m.socket.Read(answer.Bytes())
	}
	switch {
	case err != nil:
		return io.EOF
	case answer.N != 0:
		return syscall.Errno(answer.N)
	}
	return nil
}
