package stub

import (
	"strings"

	"github.com/hermex-dev/hermex/wrapper/internal/fault"
)

// A Spec is everything that a static wrapper holds.
type Spec struct {
	Manifest   []byte   // kept for `hermex explain`; the code never reads it
	Candidates []string // where the program may be, in order
	Folders    []string // where the child may find the wrapper, each with a slash at its end

	Args         []string // go in front of the caller's arguments, argv[0] included
	InheritArgv0 bool
	Names        []string // what an inherited argv[0] may be called; empty allows any

	Env     []Variable // in the child's order
	Dir     string     // empty stays where the caller is
	KeepFD  []int
	KeepAll bool
	Ignore  []int // signal numbers

	// What the wrapper prints and exits with.
	NotFound, NotRunnable, NotListed, TooLarge, NoDir, NoDescriptor, NoSocket *fault.Error
}

type program struct {
	assembler
	*Spec
}

func newProgram(arch string, spec *Spec) (*program, error) {
	m, ok := map[string]machine{"amd64": amd64{}, "arm64": arm64{}}[arch]
	if !ok {
		return nil, fault.New("choose amd64 or arm64, or leave out --static", "there is no static wrapper for %s", fault.Name(arch))
	}
	return &program{assembler{machine: m, image: newImage(spec.Manifest), routines: map[string]*label{}}, spec}, nil
}

// Build returns the executable for a GOARCH.
func Build(arch string, spec *Spec) ([]byte, error) {
	p, err := newProgram(arch, spec)
	if err != nil {
		return nil, err
	}
	p.buildArgv()
	p.placeFrame()
	p.findSelf()
	p.openStandardStreams()
	// These come in the order of a script wrapper's plan, so that of two faults both kinds report the same.
	p.buildEnv()
	if p.Dir != "" {
		p.require(p.NoDir, sysChdir, p.Dir)
	}
	p.findProgram()
	p.checkName()
	p.chooseDescriptors()
	p.checkLoop()
	for _, signal := range p.Ignore {
		p.call(sysSigaction, signal, p.words(sigIgn, 0, 0, 0), 0, word)
	}
	p.call(sysExecve, programPath, childArgv, childEnv)
	p.expect(notEqual, e2BIG, p.TooLarge)
	p.fail(p.NotRunnable)
	return p.assemble()
}

// require makes a system call that must succeed.
func (p *program) require(err *fault.Error, c call, args ...operand) {
	p.call(c, args...)
	p.expect(greater, -1, err)
}

// expect fails with err unless result compares to value that way.
func (p *program) expect(c condition, value int, err *fault.Error) {
	p.block(func(fine *label) {
		p.branch(result, c, value, fine)
		p.fail(err)
	})
}

// blank stands in a message for a string that is known only at the launch.
const blank = "\x00"

// fail prints an error, with a filling in each blank, and exits.
func (p *program) fail(err *fault.Error, fillings ...slot) {
	for i, part := range strings.SplitN("hermex: "+err.Message+"\nhermex: hint: "+err.Hint+"\n", blank, len(fillings)+1) {
		if i > 0 {
			p.print(fillings[i-1])
		}
		p.print(part)
	}
	p.call(sysExit, err.Status)
}

func (p *program) print(s operand) {
	p.move(arg1, s)
	p.procedure("print", func(*label) {
		p.move(arg0, arg1)
		p.move(arg2, 0)
		p.repeat(func(_, end *label) {
			p.branchOnByte(arg0, equal, 0, end)
			p.advance(arg0, 1)
			p.advance(arg2, 1)
		})
		p.call(sysWrite, 2, arg1, arg2)
	})
}
