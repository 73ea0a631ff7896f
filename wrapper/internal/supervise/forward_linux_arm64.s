#include "textflag.h"

// The kernel calls a handler with the siginfo_t in R1, and restores every register afterwards.

TEXT always<>(SB), NOSPLIT|NOFRAME, $0
	MOVD ·forwardSocket(SB), R0
	MOVD $20, R2     // keeper.MessageSize
	MOVD $0x4000, R3 // MSG_NOSIGNAL
	MOVD $0, R4
	MOVD $0, R5
	MOVD $206, R8    // sendto
	SVC
	RET

TEXT ifSent<>(SB), NOSPLIT|NOFRAME, $0
	MOVW 8(R1), R3 // is si_code SI_USER?
	CBNZ R3, own
	JMP  always<>(SB)

own:
	MOVD ·goHandler(SB), R3
	JMP  (R3)

TEXT ·handlers(SB), NOSPLIT, $0-16
	MOVD $always<>(SB), R0
	MOVD R0, always+0(FP)
	MOVD $ifSent<>(SB), R0
	MOVD R0, ifSent+8(FP)
	RET
