#include "textflag.h"

// FIND stores the nth mask, for the byte that fills Y. Y0 and Y1 hold the block.
#define FIND(n, Y) \
	VPCMPEQB  Y, Y0, Y2       \
	VPCMPEQB  Y, Y1, Y3       \
	VPMOVMSKB Y2, AX          \
	VPMOVMSKB Y3, BX          \
	MOVL      AX, (8*n)(DI)   \
	MOVL      BX, (8*n+4)(DI)

// func classifyAVX2(text []byte, s *sought, all []masks)
TEXT ·classifyAVX2(SB), NOSPLIT, $0-56
	MOVQ         text_base+0(FP), SI
	MOVQ         s+24(FP), AX
	MOVQ         all_base+32(FP), DI
	MOVQ         all_len+40(FP), CX
	VPBROADCASTB 0(AX), Y4
	VPBROADCASTB 1(AX), Y5
	VPBROADCASTB 2(AX), Y6
	VPBROADCASTB 3(AX), Y7
	VPBROADCASTB 4(AX), Y8
	JMP          next

block:
	VMOVDQU (SI), Y0
	VMOVDQU 32(SI), Y1
	FIND(0, Y4)
	FIND(1, Y5)
	FIND(2, Y6)
	FIND(3, Y7)
	FIND(4, Y8)
	ADDQ    $64, SI
	ADDQ    $40, DI

next:
	DECQ CX
	JGE  block
	VZEROUPPER
	RET
