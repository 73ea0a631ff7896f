package supervise

import (
	"cmp"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hermex-dev/hermex/wrapper/internal/osfile"
)

// openTerminal makes a pseudo-terminal of 24 by 80. Libraries for this leave the master in
// blocking mode, where no deadline can end a read.
func openTerminal() (master, slave *os.File, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Open("/dev/ptmx", flags|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("open /dev/ptmx", err)
	}
	master = os.NewFile(uintptr(fd), "terminal")
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	if err = cmp.Or(err, unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0), Resize(master, 24, 80), useUTF8(fd)); err == nil {
		fd, err = unix.Open("/dev/pts/"+strconv.Itoa(int(number)), flags, 0)
	}
	if err != nil {
		master.Close()
		return nil, nil, err
	}
	return master, os.NewFile(uintptr(fd), "terminal"), nil
}

// Resize sets a terminal's size. The kernel tells the processes in its foreground.
func Resize(master *os.File, rows, columns uint16) error {
	return osfile.Use(master, func(fd uintptr) error {
		return unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns})
	})
}

// useUTF8 makes a backspace take away a whole character.
func useUTF8(terminal int) error {
	settings, err := unix.IoctlGetTermios(terminal, unix.TCGETS)
	if err != nil {
		return err
	}
	settings.Iflag |= unix.IUTF8
	return unix.IoctlSetTermios(terminal, unix.TCSETS, settings)
}

// onOwnTerminal does nothing for a process that has none.
func onOwnTerminal(use func(fd int)) {
	if fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err == nil {
		defer unix.Close(fd)
		use(fd)
	}
}

func foreground(terminal int) int {
	group, _ := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP) // 0 is no group
	return int(group)
}

// noteForeground is for a child that has taken the terminal for a group of its own, as a shell
// does. After a stop, fg gives the terminal to this process's group, and the result hands it on.
func noteForeground(child int) (giveBack func()) {
	had := false
	onOwnTerminal(func(fd int) { had = foreground(fd) == child })
	return func() {
		onOwnTerminal(func(fd int) {
			if had && foreground(fd) == unix.Getpgrp() {
				_ = unix.IoctlSetPointerInt(fd, unix.TIOCSPGRP, child) // it may be gone
			}
		})
	}
}

// SaveTerminal returns how to put this process's terminal back as it is now, after a prompt that was cut short.
func SaveTerminal() (restore func()) {
	var settings *unix.Termios
	onOwnTerminal(func(fd int) {
		if now, err := unix.IoctlGetTermios(fd, unix.TCGETS); err == nil {
			settings = now
		}
	})
	return func() {
		onOwnTerminal(func(fd int) {
			if settings != nil && foreground(fd) == unix.Getpgrp() { // from the background, it would stop this process
				_ = unix.IoctlSetTermios(fd, unix.TCSETS, settings)
			}
		})
	}
}
