package stub

import "encoding/binary"

type amd64 struct{}

var (
	amd64Registers = [...]byte{
		result: 0, arg0: 7, arg1: 6, arg2: 2, arg3: 10, arg4: 8, arg5: 9, // rax, rdi, rsi, rdx, r10, r8, r9
		scratch: 11, link: 1, // r11, rcx
		item: 12, whole: 13, text: 14, sought: 15, number: 5, frame: 3, stack: 4, // r12 to r15, rbp, rbx, rsp
	}
	amd64Conditions = [...]byte{equal: 0x84, notEqual: 0x85, less: 0x8c, greater: 0x8f} // JE, JNE, JL, JG
)

// The modes of a ModRM byte.
const (
	amdOffset32 = 2
	amdDirect   = 3
)

func (amd64) elfMachine() uint16    { return 62 } // EM_X86_64
func (amd64) modeOffset() int       { return 24 }
func (amd64) numberOf(c call) int64 { return c.amd64 }

// wide encodes a 64-bit operation: the REX.W prefix, the opcode and the ModRM byte.
func (amd64) wide(mode, reg, rm byte, opcode ...byte) []byte {
	code := append([]byte{0x48 | reg>>3<<2 | rm>>3}, opcode...)
	return append(code, mode<<6|reg&7<<3|rm&7)
}

// memory encodes an operation on [address + offset]. The SIB form serves every base register.
func (m amd64) memory(r, address register, offset int, opcode ...byte) []byte {
	const withSIB, noIndex = 4, 4 << 3
	b := amd64Registers[address]
	code := append(m.wide(amdOffset32, amd64Registers[r], b&8|withSIB, opcode...), noIndex|b&7)
	return binary.LittleEndian.AppendUint32(code, uint32(offset))
}

func (m amd64) set(to register, value int64) []byte { // MOV r64, imm32
	return binary.LittleEndian.AppendUint32(m.wide(amdDirect, 0, amd64Registers[to], 0xc7), uint32(value))
}

func (m amd64) add(to, from register, value int) []byte { // LEA
	return m.memory(to, from, value, 0x8d)
}

func (m amd64) sum(to, with register) []byte { // ADD r64, r64
	return m.wide(amdDirect, amd64Registers[to], amd64Registers[with], 0x03)
}

func (m amd64) multiply(to, by register) []byte { // IMUL r64, r64
	return m.wide(amdDirect, amd64Registers[to], amd64Registers[by], 0x0f, 0xaf)
}

func (m amd64) load(to, address register, offset int) []byte { // MOV r64, m64
	return m.memory(to, address, offset, 0x8b)
}

func (m amd64) loadByte(to, address register, offset int) []byte { // MOVZX r64, m8
	return m.memory(to, address, offset, 0x0f, 0xb6)
}

func (m amd64) store(address register, offset int, from register) []byte { // MOV m64, r64
	return m.memory(from, address, offset, 0x89)
}

func (m amd64) syscall(number int64) []byte { // the number goes in rax; SYSCALL
	return append(m.set(result, number), 0x0f, 0x05)
}

func (m amd64) jump(c condition, a, b register, by int) []byte { // JMP rel32, or CMP a, b; Jcc rel32
	code := []byte{0xe9}
	if c != always {
		code = append(m.wide(amdDirect, amd64Registers[b], amd64Registers[a], 0x39), 0x0f, amd64Conditions[c])
	}
	return binary.LittleEndian.AppendUint32(code, uint32(by-len(code)-4))
}

func (m amd64) jumpTo(address register) []byte { // JMP r64
	return m.wide(amdDirect, 4, amd64Registers[address], 0xff)
}
