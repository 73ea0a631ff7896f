package testkit

import (
	"encoding/binary"
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// An ABI is how the programs of one architecture appear to a seccomp filter.
type ABI struct {
	Arch  uint32
	Calls map[string]uint32 // by name, such as "ioctl"
}

// ABIs names those of the programs that a machine may run, by its GOARCH.
var ABIs = map[string][]string{
	"amd64":   {"amd64", "x32", "386"},
	"386":     {"amd64", "x32", "386"},
	"arm64":   {"arm64", "arm"},
	"arm":     {"arm64", "arm"},
	"riscv64": {"riscv64"},
}

var auditArch = map[string]uint32{
	"amd64": unix.AUDIT_ARCH_X86_64, "386": unix.AUDIT_ARCH_I386,
	"arm64": unix.AUDIT_ARCH_AARCH64, "arm": unix.AUDIT_ARCH_ARM,
	"riscv64": unix.AUDIT_ARCH_RISCV64, "loong64": unix.AUDIT_ARCH_LOONGARCH64,
}

var (
	callNumber = regexp.MustCompile(`(?m)^\tSYS_(\w+) += (\d+)$`)
	findUnix   = sync.OnceValues(func() (*build.Package, error) {
		return build.Import("golang.org/x/sys/unix", ".", build.FindOnly)
	})
)

// ReadABI takes a GOARCH or "x32". It reads the source of x/sys, of which a build has only one table.
func ReadABI(t testing.TB, name string) ABI {
	t.Helper()
	if name == "x32" {
		return readX32(t)
	}
	pkg, err := findUnix()
	if err != nil {
		t.Fatal(err)
	}
	source, err := os.ReadFile(filepath.Join(pkg.Dir, "zsysnum_linux_"+name+".go"))
	abi := ABI{auditArch[name], map[string]uint32{}}
	for _, match := range callNumber.FindAllStringSubmatch(string(source), -1) {
		number, _ := strconv.ParseUint(match[2], 10, 32)
		abi.Calls[strings.ToLower(match[1])] = uint32(number)
	}
	if len(abi.Calls) < 300 {
		t.Fatalf("x/sys has %d calls for %s: %v", len(abi.Calls), name, err)
	}
	return abi
}

// readX32 follows the kernel's asm/unistd_x32.h, since Go has no such port. Of the calls with a
// number of their own there, the filters look only at ioctl.
func readX32(t testing.TB) ABI {
	const bit = 0x40000000
	abi := ReadABI(t, "amd64")
	abi.Calls["ioctl"] = 514
	for call := range abi.Calls {
		abi.Calls[call] |= bit
	}
	return abi
}

// The verdicts of the filters.
const (
	Allowed = unix.SECCOMP_RET_ALLOW
	Denied  = unix.SECCOMP_RET_ERRNO | int(unix.EPERM)
	Absent  = unix.SECCOMP_RET_ERRNO | int(unix.ENOSYS)
)

// A Filter gives a seccomp program's verdict on a call.
type Filter func(arch, number uint32, args [6]uint64) int

// LoadFilter runs a program in a virtual machine, as a kernel of that byte order would.
func LoadFilter(t testing.TB, code []syscall.SockFilter, order binary.ByteOrder) Filter {
	t.Helper()
	var program []bpf.Instruction
	for _, c := range code {
		program = append(program, bpf.RawInstruction{Op: c.Code, Jt: c.Jt, Jf: c.Jf, K: c.K}.Disassemble())
	}
	vm, err := bpf.NewVM(program)
	if err != nil {
		t.Fatal(err)
	}
	return func(arch, number uint32, args [6]uint64) int {
		data := make([]byte, 64) // a struct seccomp_data
		order.PutUint32(data, number)
		order.PutUint32(data[4:], arch)
		for i, arg := range args {
			order.PutUint64(data[16+8*i:], arg)
		}
		// The VM is made for packets, so it loads each word as big-endian.
		for at := 0; at < len(data); at += 4 {
			binary.BigEndian.PutUint32(data[at:], order.Uint32(data[at:]))
		}
		verdict, err := vm.Run(data)
		if err != nil {
			t.Fatal(err)
		}
		return verdict
	}
}
