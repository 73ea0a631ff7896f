package supervise

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
	"github.com/hermex-dev/hermex/wrapper/internal/forked/child"
)

// jobListAttribute is PROC_THREAD_ATTRIBUTE_JOB_LIST, which every Windows that Go runs on has.
const jobListAttribute = 0x2000d

// spawn starts a process that is in the job object from its first moment. os/exec could only start
// it suspended and add it then, which leaves it behind if this process is killed in between.
func spawn(spec *child.Spec, files [3]*os.File, object windows.Handle) (*os.Process, error) {
	var handles [3]windows.Handle
	for i, file := range files {
		handle, err := inheritable(file)
		if err != nil {
			return nil, &child.Failure{Step: child.Streams, Err: fault.Cause(err)}
		}
		defer windows.Close(handle) //nolint:errcheck // The child has its own by then.
		handles[i] = handle
	}
	created, err := create(spec, handles, object)
	if err == windows.ERROR_DIRECTORY {
		return nil, &child.Failure{Step: child.Chdir, Err: err}
	} else if err != nil {
		return nil, &child.Failure{Step: child.Exec, Err: err}
	}
	// The pid cannot pass to another process while this handle is open.
	defer windows.Close(created.Process) //nolint:errcheck // FindProcess opens its own.
	_ = windows.Close(created.Thread)
	process, err := os.FindProcess(int(created.ProcessId))
	if err != nil {
		return nil, fault.New("check the limits on handles and memory", "cannot wait for the child, so it was ended: %v", err)
	}
	return process, nil
}

// inheritable returns a handle to file that a child can have. A nil file is the null device, and so
// is a standard stream that this process was started without.
func inheritable(file *os.File) (handle windows.Handle, err error) {
	if file == nil || file.Fd() == 0 {
		if file, err = os.OpenFile(os.DevNull, os.O_RDWR, 0); err != nil {
			return 0, err
		}
		defer file.Close()
	}
	own := windows.Handle(file.Fd())
	if own == windows.InvalidHandle { // To DuplicateHandle, that number would mean this process.
		return 0, os.ErrClosed
	}
	self := windows.CurrentProcess()
	err = windows.DuplicateHandle(self, own, self, &handle, 0, true, windows.DUPLICATE_SAME_ACCESS)
	return handle, err
}

func create(spec *child.Spec, handles [3]windows.Handle, object windows.Handle) (*windows.ProcessInformation, error) {
	attributes, err := windows.NewProcThreadAttributeList(2)
	if err != nil {
		return nil, err
	}
	defer attributes.Delete()
	path, err := filepath.Abs(spec.Path) // The lookup has put Dir in front of a relative program.
	if err != nil {
		return nil, err
	}
	program, programErr := windows.UTF16PtrFromString(path)
	line, lineErr := windows.UTF16PtrFromString(commandLine(spec.Args))
	block, blockErr := environmentBlock(spec.Env)
	var dir *uint16
	if spec.Dir != "" {
		dir, err = windows.UTF16PtrFromString(spec.Dir)
	}
	if err := cmp.Or(err, programErr, lineErr, blockErr,
		attributes.Update(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, unsafe.Pointer(&handles), unsafe.Sizeof(handles)),
		attributes.Update(jobListAttribute, unsafe.Pointer(&object), unsafe.Sizeof(object)),
	); err != nil {
		return nil, err
	}
	startup := &windows.StartupInfoEx{ProcThreadAttributeList: attributes.List()}
	startup.Cb, startup.Flags = uint32(unsafe.Sizeof(*startup)), windows.STARTF_USESTDHANDLES
	startup.StdInput, startup.StdOutput, startup.StdErr = handles[0], handles[1], handles[2]
	const flags = windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	created := new(windows.ProcessInformation)
	//hermex:allow the job is what the helper decided
	err = windows.CreateProcess(program, line, nil, nil, true, flags, &block[0], dir, &startup.StartupInfo, created)
	return created, err
}

// commandLine quotes as os/exec does, so that a program gets the same line in each way to launch.
func commandLine(args []string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = syscall.EscapeArg(arg)
	}
	return strings.Join(quoted, " ")
}

// environmentBlock sorts by name in upper case, as Windows demands. Of two entries with one name,
// which another Runner can make, the later one counts, as with os/exec.
func environmentBlock(env []string) ([]uint16, error) {
	entries := map[string]string{}
	for _, entry := range env {
		if entry != "" {
			name, _, _ := strings.Cut(entry[1:], "=") // A name such as =C: starts with the sign.
			entries[strings.ToUpper(entry[:1]+name)] = entry
		}
	}
	var block []uint16
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		encoded, err := windows.UTF16FromString(entries[name])
		if err != nil {
			return nil, err
		}
		block = append(block, encoded...)
	}
	return append(block, 0, 0), nil // An empty block needs both.
}
