#include "textflag.h"

// A quote, a backslash and the last control character.
DATA sought<>+0(SB)/4, $0x001f5c22
GLOBL sought<>(SB), RODATA|NOPTR, $4

// MARK stores the bits for the nth 32 bytes.
#define MARK(n) \
	VMOVDQU   (32*n)(SI), Y3 \
	VPMINUB   Y2, Y3, Y4     \
	VPCMPEQB  Y4, Y3, Y4     \
	VPCMPEQB  Y1, Y3, Y5     \
	VPCMPEQB  Y0, Y3, Y3     \
	VPOR      Y4, Y5, Y4     \
	VPOR      Y4, Y3, Y3     \
	VPMOVMSKB Y3, AX         \
	MOVL      AX, (4*n)(DI)

// func markStops(text *[256]byte, bits *[40]byte)
TEXT ·markStops(SB), NOSPLIT, $0-16
	MOVQ         text+0(FP), SI
	MOVQ         bits+8(FP), DI
	VPBROADCASTB sought<>+0(SB), Y0
	VPBROADCASTB sought<>+1(SB), Y1
	VPBROADCASTB sought<>+2(SB), Y2
	MARK(0)
	MARK(1)
	MARK(2)
	MARK(3)
	MARK(4)
	MARK(5)
	MARK(6)
	MARK(7)
	VZEROUPPER
	RET
