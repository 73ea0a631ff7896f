package stub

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
