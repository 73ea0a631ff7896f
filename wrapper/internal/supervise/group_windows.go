package supervise

import (
	"context"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// killedStatus is the exit status of the processes that a holder ends. A shell reports the same after KILL.
const killedStatus = 128 + uint32(syscall.SIGKILL)

// A holder is a job object. The child is born in it, and so are its descendants. Only this process
// has a handle to it, so the system ends them all if this process is killed.
type holder struct {
	child *os.Process

	mu     sync.Mutex
	object windows.Handle // It is 0 once it is closed, since the system uses a handle's number again.
	ended  bool
}

func startHeld(ctx context.Context, job *Job, s *streams) (*holder, error) {
	limits := uint32(windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE)
	if _, timed := ctx.Deadline(); job.Deputy != nil && job.Leftovers == "keep" && !timed {
		// Nothing is going to end this tree, so a program that asks to leave the job need not fail.
		limits |= windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK
	}
	object, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, noJobObject(err)
	}
	h := &holder{object: object}
	if err = h.setLimits(limits); err != nil {
		err = noJobObject(err)
	} else {
		h.child, err = spawn(&job.Spec, s.files, object)
	}
	if err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func noJobObject(cause error) error {
	return fault.New("check the limits on handles and memory", "cannot make the job object that holds the child's tree: %v", cause)
}

func (h *holder) setLimits(flags uint32) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	// The call takes the address as a number, so it must not be on a stack, which can move.
	limits := &windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION{BasicLimitInformation: windows.JOBOBJECT_BASIC_LIMIT_INFORMATION{LimitFlags: flags}}
	var pinner runtime.Pinner
	pinner.Pin(limits)
	defer pinner.Unpin()
	_, err := windows.SetInformationJobObject(h.object, windows.JobObjectExtendedLimitInformation, uintptr(unsafe.Pointer(limits)), uint32(unsafe.Sizeof(*limits)))
	return err
}

// forward has nothing to do, since a console sends Ctrl-C and its own closing to each of its processes.
func (*holder) forward(syscall.Signal) {}

// signal ends the whole tree, since Windows has nothing gentler.
func (h *holder) signal(syscall.Signal) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ended = true
	_ = windows.TerminateJobObject(h.object, killedStatus) // The watcher sees what survives.
}

// exitOf reports a child that the holder has ended as other systems do, so that nobody takes the status for its own.
func (h *holder) exitOf(status syscall.WaitStatus) Exit {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.ended && status.ExitCode == killedStatus {
		return Exit{Code: -1, Signal: syscall.SIGKILL}
	}
	return exitOf(status)
}

// A processList is a JOBOBJECT_BASIC_PROCESS_ID_LIST. A larger tree is named in part.
type processList struct {
	assigned, listed uint32
	pids             [1024]uintptr
}

func (h *holder) pids() ([]uintptr, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	list := new(processList)
	var pinner runtime.Pinner
	pinner.Pin(list)
	defer pinner.Unpin()
	err := windows.QueryInformationJobObject(h.object, windows.JobObjectBasicProcessIdList, uintptr(unsafe.Pointer(list)), uint32(unsafe.Sizeof(*list)), nil)
	if err != nil && err != windows.ERROR_MORE_DATA {
		return nil, err
	}
	return list.pids[:list.listed], nil
}

func (h *holder) empty() bool {
	pids, err := h.pids()
	return err == nil && len(pids) == 0
}

// members calls none a daemon, since Windows has no sessions to leave.
func (h *holder) members() []member {
	pids, err := h.pids()
	if err != nil {
		return nil
	}
	members := make([]member, 0, len(pids))
	for _, pid := range pids {
		if name := programOf(uint32(pid)); name != "" {
			members = append(members, member{name: name})
		}
	}
	return members
}

// programOf returns "" for a process that has gone.
func programOf(pid uint32) string {
	process, err := windows.OpenProcess(windows.PROCESS_QUERY_LIMITED_INFORMATION, false, pid)
	if err == windows.ERROR_INVALID_PARAMETER {
		return ""
	} else if err != nil {
		return Unnamed
	}
	defer windows.Close(process) //nolint:errcheck // It was only read.
	path := make([]uint16, windows.MAX_LONG_PATH)
	size := uint32(len(path))
	if windows.QueryFullProcessImageName(process, 0, &path[0], &size) != nil {
		return Unnamed
	}
	return filepath.Base(windows.UTF16ToString(path[:size]))
}

// release lifts the limits, since no process can be taken out of a job object.
func (h *holder) release() { _ = h.setLimits(windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK) }

func (h *holder) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = windows.Close(h.object)
	h.object = 0
}
