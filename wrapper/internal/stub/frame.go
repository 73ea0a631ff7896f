package stub

// The frame is all the memory that the program writes to, apart from the child's argv and
// environment. It lies on the stack, below those two.
const (
	childArgv    slot = iota * word
	childEnv          // the child's environment
	callerEnv         // the caller's
	ownPath           // what the wrapper was executed as
	ownName           // the last part of that
	programPath       // what the lookup has found
	unusable          // 1 if the lookup has passed over a file that cannot be executed
	sweepStatus       // what close_range returned
	listing           // a descriptor of /proc/self/fdinfo
	endOfEntries      // of that folder, in the buffer
	returns           // the first of the routines' return addresses

	endOfReturns = returns + 20*word
)

const (
	statSize = 144 // room for a struct stat, which starts with st_dev and st_ino

	ownStat   = area(endOfReturns)
	otherStat = ownStat + statSize
	pair      = otherStat + statSize   // a struct rlimit or timespec
	head      = pair + 2*word          // the start of a file, and a NUL
	buffer    = head + HeadSize + word // a path, a folder's entries, or what to poll

	// bufferSize holds any path that exec took, and a word to end it. A folder in front of it needs more.
	bufferSize = 4096 + word
)

// slot returns the nth word of an area.
func (a area) slot(n int) slot { return slot(int(a) + n*word) }

// placeFrame lays out the memory below the address in item.
func (p *program) placeFrame() {
	longest := 0
	for _, folder := range p.Folders {
		longest = max(longest, len(folder))
	}
	p.move(arg0, -(len(p.Env)+1)*word)
	p.move(frame, -(int(buffer)+bufferSize+longest+word)&^(word-1))
	p.emit(p.sum(arg0, item), p.sum(frame, arg0))
	p.save(childArgv, item)
	p.save(childEnv, arg0)
}
