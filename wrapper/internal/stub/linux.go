package stub

// A call is a system call, by its number on each architecture.
type call struct{ amd64, arm64 int64 }

var (
	sysChdir        = call{80, 49}
	sysClockGettime = call{228, 113}
	sysClose        = call{3, 57}
	sysCloseRange   = call{436, 436}
	sysExecve       = call{59, 221}
	sysExit         = call{231, 94}
	sysFaccessat    = call{269, 48}
	sysFcntl        = call{72, 25}
	sysFstatat      = call{262, 79}
	sysGetdents     = call{217, 61}
	sysGetpid       = call{39, 172}
	sysOpenat       = call{257, 56}
	sysPpoll        = call{271, 73}
	sysPrlimit      = call{302, 261}
	sysPselect      = call{270, 72}
	sysRead         = call{0, 63}
	sysSigaction    = call{13, 134}
	sysWrite        = call{1, 64}
)

// Linux's constants, the same on both architectures.
const (
	word = 8

	atEmptyPath       = 0x1000
	atExecFn          = 31
	atFDCWD           = -100
	clockMonotonic    = 1
	closeRangeCloexec = 4
	e2BIG             = -7
	fGetFD            = 1
	fSetFD            = 2
	fdCloexec         = 1
	oCloexec          = 0x80000
	oRDWR             = 2
	pollInvalid       = 0x20
	rlimitFiles       = 7
	rlimitLocks       = 10
	rlimitInfinity    = -1
	sigIgn            = 1
	xOK               = 1

	// The formats of a file, as in st_mode.
	formatFIFO    = 0x1000
	formatRegular = 0x8000
	formatSocket  = 0xc000
)
