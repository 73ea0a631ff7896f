package keeper

import "unsafe"

// A Kind says what a message means. One below firstKind is the number of a signal that the supervisor got.
type Kind int32

const firstKind = 128

// From the supervisor.
const (
	Go        Kind = firstKind + iota // let the child exec
	Signal                            // send signal N to the child
	Terminate                         // TERM to those of the tree that can be found without /proc
	Kill                              // KILL to the tree, until it is gone
	Release                           // exit, and leave the tree running
	Stopping                          // the supervisor stops; continue it with the child, or after N milliseconds
	Resumed                           // it runs again
)

// From the keeper.
const (
	Forked    Kind = 2*firstKind + iota // N is the child's pid, and Sender the keeper's
	NoFork                              // N is an errno, and Sender the keeper's pid if there is one
	Running                             // the child is past its exec, or dead
	Failed                              // N is an errno, and Code a child.Step
	Stopped                             // N is the signal that stopped the child
	Exited                              // N is the child's wait status, and Code is 1 if it has left something running
	Unclaimed                           // N is a signal that came for a child that has exited
	Gone                                // the tree is
	Mounted                             // on the socket for mounts; N is an errno
)

// A Message is laid out as the start of a 64-bit siginfo_t, so that a signal handler can send that as it is.
type Message struct {
	Kind   Kind
	N      int32
	Code   int32
	_      int32
	Sender int32
}

// MessageSize is the length of a Message on the socket.
const MessageSize = unsafe.Sizeof(Message{})

// Bytes returns the message's own memory.
func (m *Message) Bytes() []byte { return unsafe.Slice((*byte)(unsafe.Pointer(m)), MessageSize) }
