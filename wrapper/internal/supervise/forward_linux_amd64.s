#include "textflag.h"

// The kernel calls a handler with the siginfo_t in SI, and restores every register afterwards.

TEXT always<>(SB), NOSPLIT|NOFRAME, $0
	MOVQ ·forwardSocket(SB), DI
	MOVQ $20, DX      // keeper.MessageSize
	MOVQ $0x4000, R10 // MSG_NOSIGNAL
	MOVQ $0, R8
	MOVQ $0, R9
	MOVQ $44, AX      // sendto
	SYSCALL
	RET

TEXT ifSent<>(SB), NOSPLIT|NOFRAME, $0
	CMPL 8(SI), $0 // is si_code SI_USER?
	JNE  own
	JMP  always<>(SB)

own:
	MOVQ ·goHandler(SB), AX
	JMP  AX

TEXT ·handlers(SB), NOSPLIT, $0-16
	LEAQ always<>(SB), AX
	MOVQ AX, always+0(FP)
	LEAQ ifSent<>(SB), AX
	MOVQ AX, ifSent+8(FP)
	RET
