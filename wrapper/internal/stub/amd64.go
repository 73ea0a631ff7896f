package stub

import "encoding/binary"

type amd64 struct{}

var (
	amd64Registers = [...]byte{
		result: 0, arg0: 7, arg1: 6, arg2: 2, arg3: 10, // rax, rdi, rsi, rdx, r10
		argv: 12, cursor: 13, limit: 14, status: 15, frame: 3, stack: 4, // r12 to r15, rbx, rsp
	}
	amd64Calls = [...]int64{
		sysChdir: 80, sysClose: 3, sysCloseRange: 436, sysExecve: 59, sysExit: 231, sysFaccessat: 269,
		sysFcntl: 72, sysFstatat: 262, sysOpenat: 257, sysPrlimit: 302, sysSigaction: 13, sysWrite: 1,
	}
	amd64Jumps = [...][]byte{
		always: {0xe9}, equal: {0x0f, 0x84}, notEqual: {0x0f, 0x85}, less: {0x0f, 0x8c}, greater: {0x0f, 0x8f}, // JMP, JE, JNE, JL, JG
	}
)

func (amd64) elfMachine() uint16 { return 62 } // EM_X86_64

// wide encodes a 64-bit operation: the REX.W prefix, the opcode and the ModRM byte.
func (amd64) wide(opcode, mode, reg, rm byte) []byte {
	return []byte{0x48 | reg>>3<<2 | rm>>3, opcode, mode<<6 | reg&7<<3 | rm&7}
}

// memory encodes an operation on [address + offset]. The SIB form serves every base register.
func (m amd64) memory(opcode byte, r, address register, offset int) []byte {
	const withOffset32, withSIB, noIndex = 2, 4, 4 << 3
	b := amd64Registers[address]
	code := append(m.wide(opcode, withOffset32, amd64Registers[r], b&8|withSIB), noIndex|b&7)
	return binary.LittleEndian.AppendUint32(code, uint32(offset))
}

func (m amd64) set(to register, value int64) []byte { // MOV r64, imm32
	return binary.LittleEndian.AppendUint32(m.wide(0xc7, 3, 0, amd64Registers[to]), uint32(value))
}

func (m amd64) add(to, from register, value int) []byte { // LEA
	return m.memory(0x8d, to, from, value)
}

func (m amd64) load(to, address register, offset int) []byte { // MOV r64, m64
	return m.memory(0x8b, to, address, offset)
}

func (m amd64) store(address, from register) []byte { // MOV m64, r64
	return m.memory(0x89, from, address, 0)
}

func (m amd64) syscall(c call) []byte { // the number goes in rax; SYSCALL
	return append(m.set(result, amd64Calls[c]), 0x0f, 0x05)
}

func (m amd64) jump(c condition, a, b register, by int) []byte { // CMP a, b; Jcc rel32
	code := append(m.wide(0x39, 3, amd64Registers[b], amd64Registers[a]), amd64Jumps[c]...)
	return binary.LittleEndian.AppendUint32(code, uint32(by-len(code)-4))
}
