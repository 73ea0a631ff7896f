package stub

import "encoding/binary"

type arm64 struct{}

var (
	arm64Registers = [...]uint32{
		arg0: 0, arg1: 1, arg2: 2, arg3: 3, arg4: 4, arg5: 5, result: 9, scratch: 10, link: 11,
		item: 19, whole: 20, text: 21, sought: 22, number: 23, frame: 24, stack: 31,
	}
	arm64Conditions = [...]uint32{equal: 0, notEqual: 1, less: 11, greater: 12} // EQ, NE, LT, GT
)

// Instructions with their operand fields at zero.
const (
	armMOVZ = 0xd2800000
	armMOVN = 0x92800000
	armMOVK = 0xf2a00000 // into bits 16 to 31
	armADD  = 0x91000000
	armSUB  = 0xd1000000
	armADDR = 0x8b000000 // of two registers
	armMUL  = 0x9b007c00
	armLDR  = 0xf9400000
	armLDRB = 0x39400000
	armSTR  = 0xf9000000
	armCMP  = 0xeb00001f
	armB    = 0x14000000
	armBcc  = 0x54000000
	armBR   = 0xd61f0000
	armSVC  = 0xd4000001
)

func (arm64) elfMachine() uint16    { return 183 } // EM_AARCH64
func (arm64) modeOffset() int       { return 16 }
func (arm64) numberOf(c call) int64 { return c.arm64 }

func (arm64) encode(instructions ...uint32) (code []byte) {
	for _, instruction := range instructions {
		code = binary.LittleEndian.AppendUint32(code, instruction)
	}
	return code
}

// immediate encodes an operation on two registers and a constant of 12 bits.
func (m arm64) immediate(op uint32, target, source register, value int) []byte {
	return m.encode(op | uint32(value)<<10 | arm64Registers[source]<<5 | arm64Registers[target])
}

func (m arm64) set(to register, value int64) []byte {
	low := armMOVZ | uint32(value)&0xffff<<5
	if value < 0 {
		low = armMOVN | ^uint32(value)&0xffff<<5
	}
	return m.encode(low|arm64Registers[to], armMOVK|uint32(value)>>16<<5|arm64Registers[to])
}

func (m arm64) add(to, from register, value int) []byte {
	if value < 0 {
		return m.immediate(armSUB, to, from, -value)
	}
	return m.immediate(armADD, to, from, value)
}

func (m arm64) sum(to, with register) []byte {
	return m.encode(armADDR | arm64Registers[with]<<16 | arm64Registers[to]<<5 | arm64Registers[to])
}

func (m arm64) multiply(to, by register) []byte {
	return m.encode(armMUL | arm64Registers[by]<<16 | arm64Registers[to]<<5 | arm64Registers[to])
}

func (m arm64) load(to, address register, offset int) []byte {
	return m.immediate(armLDR, to, address, offset/word)
}

func (m arm64) loadByte(to, address register, offset int) []byte {
	return m.immediate(armLDRB, to, address, offset)
}

func (m arm64) store(address register, offset int, from register) []byte {
	return m.immediate(armSTR, from, address, offset/word)
}

// syscall moves the result out of x0, so that result and arg0 are two registers, as on amd64.
func (m arm64) syscall(number int64) []byte {
	const numberRegister = 8
	return append(m.encode(armMOVZ|uint32(number)<<5|numberRegister, armSVC), m.add(result, arg0, 0)...)
}

func (m arm64) jump(c condition, a, b register, by int) []byte {
	if c == always {
		return m.encode(armB | uint32(by/4)&0x3ffffff)
	}
	words := uint32(by/4-1) & 0x7ffff // from the branch, which follows the comparison
	return m.encode(armCMP|arm64Registers[b]<<16|arm64Registers[a]<<5, armBcc|words<<5|arm64Conditions[c])
}

func (m arm64) jumpTo(address register) []byte { return m.encode(armBR | arm64Registers[address]<<5) }
