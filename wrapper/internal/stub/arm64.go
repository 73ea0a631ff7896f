package stub

import "encoding/binary"

type arm64 struct{}

var (
	arm64Registers = [...]uint32{
		result: 0, arg0: 0, arg1: 1, arg2: 2, arg3: 3,
		argv: 19, cursor: 20, limit: 21, status: 22, frame: 23, stack: 31,
	}
	arm64Calls = [...]uint32{
		sysChdir: 49, sysClose: 57, sysCloseRange: 436, sysExecve: 221, sysExit: 94, sysFaccessat: 48,
		sysFcntl: 25, sysFstatat: 79, sysOpenat: 56, sysPrlimit: 261, sysSigaction: 134, sysWrite: 64,
	}
	arm64Conditions = [...]uint32{always: 14, equal: 0, notEqual: 1, less: 11, greater: 12} // AL, EQ, NE, LT, GT
)

// Instructions with their operand fields at zero.
const (
	armMOVZ = 0xd2800000
	armMOVN = 0x92800000
	armMOVK = 0xf2a00000 // into bits 16 to 31
	armADD  = 0x91000000
	armSUB  = 0xd1000000
	armLDUR = 0xf8400000
	armSTUR = 0xf8000000
	armCMP  = 0xeb00001f
	armBcc  = 0x54000000
	armSVC  = 0xd4000001
)

func (arm64) elfMachine() uint16 { return 183 } // EM_AARCH64

func (arm64) encode(instructions ...uint32) (code []byte) {
	for _, instruction := range instructions {
		code = binary.LittleEndian.AppendUint32(code, instruction)
	}
	return code
}

func (m arm64) set(to register, value int64) []byte {
	low := armMOVZ | uint32(value)&0xffff<<5
	if value < 0 {
		low = armMOVN | ^uint32(value)&0xffff<<5
	}
	return m.encode(low|arm64Registers[to], armMOVK|uint32(value)>>16<<5|arm64Registers[to])
}

func (m arm64) add(to, from register, value int) []byte {
	op := uint32(armADD)
	if value < 0 {
		op, value = armSUB, -value
	}
	return m.encode(op | uint32(value)<<10 | arm64Registers[from]<<5 | arm64Registers[to])
}

func (m arm64) load(to, address register, offset int) []byte {
	return m.encode(armLDUR | uint32(offset)&0x1ff<<12 | arm64Registers[address]<<5 | arm64Registers[to])
}

func (m arm64) store(address, from register) []byte {
	return m.encode(armSTUR | arm64Registers[address]<<5 | arm64Registers[from])
}

func (m arm64) syscall(c call) []byte {
	const numberRegister = 8
	return m.encode(armMOVZ|arm64Calls[c]<<5|numberRegister, armSVC)
}

func (m arm64) jump(c condition, a, b register, by int) []byte {
	words := uint32(by/4-1) & 0x7ffff // from the branch, which follows the comparison
	return m.encode(armCMP|arm64Registers[b]<<16|arm64Registers[a]<<5, armBcc|words<<5|arm64Conditions[c])
}
