package stub

import (
	"math"
	"slices"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Spec is everything that a static wrapper holds.
type Spec struct {
	Manifest   []byte   // kept for `hermex explain`; the code never reads it
	Candidates []string // where the program may be, in order
	Args       []string // go in front of the caller's arguments, argv[0] included
	Env        []string
	Dir        string // empty stays where the caller is
	KeepFD     []int  // sorted
	Ignore     []int  // signal numbers

	// What the wrapper prints and exits with.
	NotFound, NotRunnable, NoDir, NoDescriptor *fault.Error
}

// Linux's constants, the same on both architectures.
const (
	word        = 8
	atFDCWD     = -100
	atExecFn    = 31
	fGetFD      = 1
	oRDWR       = 2
	xOK         = 1
	rlimitFiles = 7
	sigIgn      = 1
	eACCES      = -13
	statSize    = 144 // room for a struct stat, which starts with st_dev and st_ino
)

// Build returns the executable for a GOARCH.
func Build(arch string, spec *Spec) ([]byte, error) {
	m, ok := map[string]machine{"amd64": amd64{}, "arm64": arm64{}}[arch]
	if !ok {
		return nil, fault.New("choose amd64 or arm64, or leave out --static", "there is no static wrapper for %s", fault.Name(arch))
	}
	p := &program{assembler: assembler{machine: m}, image: newImage(spec.Manifest), Spec: spec}

	// The kernel leaves argc, argv, the environment and the auxiliary vector at the stack pointer.
	// The new argv grows down from there, and two struct stat lie below it.
	p.buildArgv()
	p.emit(p.add(frame, argv, -2*word-2*statSize))
	p.statSelf()
	p.openStandardStreams()
	p.closeDescriptors()
	for _, signal := range p.Ignore {
		p.call(sysSigaction, signal, p.words(sigIgn, 0, 0, 0), 0, word)
	}
	if p.Dir != "" {
		p.call(sysChdir, p.text(p.Dir))
		p.failOnError(p.NoDir)
	}
	p.execFirstCandidate()
	return p.finish(m.elfMachine(), p.assemble())
}

type program struct {
	assembler
	*image
	*Spec
}

// buildArgv writes the fixed arguments over the caller's argv[0] and below it.
// It leaves cursor at the caller's environment.
func (p *program) buildArgv() {
	p.emit(p.add(argv, stack, 2*word), p.add(cursor, stack, word))
	p.skipPastNull()
	// Before Linux 5.18 argc can be 0. Then the environment starts where argv[1] would be, and must not pass as arguments.
	hasArgv0 := new(label)
	p.branch(cursor, notEqual, argv, hasArgv0)
	p.emit(p.add(argv, argv, -word))
	p.mark(hasArgv0)
	for _, arg := range slices.Backward(p.Args) {
		p.emit(p.add(argv, argv, -word), p.set(arg1, p.text(arg)), p.store(argv, arg1))
	}
}

func (p *program) skipPastNull() {
	next := p.here()
	p.emit(p.load(arg1, cursor, 0), p.add(cursor, cursor, word))
	p.branchOn(arg1, notEqual, 0, next)
}

// statSelf finds the wrapper's own file through AT_EXECFN, which Linux always supplies.
func (p *program) statSelf() {
	p.skipPastNull()
	next := p.here()
	p.emit(p.load(arg2, cursor, 0), p.load(arg1, cursor, word), p.add(cursor, cursor, 2*word))
	p.branchOn(arg2, notEqual, atExecFn, next)
	p.emit(p.add(arg2, frame, statSize))
	p.call(sysFstatat, atFDCWD, arg1, arg2, 0)
}

// openStandardStreams puts /dev/null on a closed stream, as Go's runtime does for a script wrapper.
func (p *program) openStandardStreams() {
	null := p.text("/dev/null")
	for fd := range 3 {
		open := new(label)
		p.call(sysFcntl, fd, fGetFD)
		p.branchOn(result, greater, -1, open)
		p.call(sysOpenat, atFDCWD, null, oRDWR)
		p.mark(open)
	}
}

func (p *program) closeDescriptors() {
	first := 3
	for _, fd := range p.KeepFD {
		p.call(sysFcntl, fd, fGetFD)
		p.failOnError(p.NoDescriptor)
		p.closeRange(first, fd-1)
		first = fd + 1
	}
	p.closeRange(first, math.MaxInt32)
}

// closeRange falls back on closing one at a time, up to the hard limit, where close_range is missing or filtered.
func (p *program) closeRange(first, last int) {
	if first > last {
		return
	}
	done := new(label)
	p.call(sysCloseRange, first, last, 0)
	p.branchOn(result, equal, 0, done)
	p.emit(p.set(limit, 1<<20), p.add(cursor, frame, word), p.store(cursor, limit)) // in case prlimit is filtered too
	p.call(sysPrlimit, 0, rlimitFiles, 0, frame)
	p.emit(p.load(limit, frame, word), p.set(cursor, int64(first)))
	next := p.here()
	p.branch(cursor, greater, limit, done)
	p.branchOn(cursor, greater, int64(last), done)
	p.call(sysClose, cursor)
	p.emit(p.add(cursor, cursor, 1))
	p.goTo(next)
	p.mark(done)
}

// execFirstCandidate follows the launcher's lookup: it passes over what is missing, what cannot
// be executed, and the wrapper itself.
func (p *program) execFirstCandidate() {
	exhausted, other, notRunnable := new(label), new(label), new(label)
	p.emit(p.set(cursor, p.table(p.Candidates)), p.set(status, fault.NotFound))
	next := p.here()
	p.emit(p.load(limit, cursor, 0), p.add(cursor, cursor, word))
	p.branchOn(limit, equal, 0, exhausted)
	p.call(sysFstatat, atFDCWD, limit, frame, 0)
	p.branchOn(result, less, 0, next)
	p.emit(p.load(arg1, frame, 0), p.load(arg2, frame, statSize))
	p.branch(arg1, notEqual, arg2, other)
	p.emit(p.load(arg1, frame, word), p.load(arg2, frame, statSize+word))
	p.branch(arg1, equal, arg2, next)

	p.mark(other)
	p.emit(p.set(status, fault.NotRunnable))
	p.call(sysFaccessat, atFDCWD, limit, xOK)
	p.branchOn(result, less, 0, next)
	p.call(sysExecve, limit, argv, p.table(p.Env))
	p.branchOn(result, equal, eACCES, next) // a folder

	p.mark(notRunnable)
	p.fail(p.NotRunnable)
	p.mark(exhausted)
	p.branchOn(status, equal, fault.NotRunnable, notRunnable)
	p.fail(p.NotFound)
}

func (p *program) failOnError(err *fault.Error) {
	fine := new(label)
	p.branchOn(result, greater, -1, fine)
	p.fail(err)
	p.mark(fine)
}

func (p *program) fail(err *fault.Error) {
	message := "hermex: " + err.Message + "\nhermex: hint: " + err.Hint + "\n"
	p.call(sysWrite, 2, p.text(message), len(message))
	p.call(sysExit, err.Status)
}
