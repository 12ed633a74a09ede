#include "go_asm.h"
#include "textflag.h"

// Read from 32 less a text's length, this has all ones after the text's end.
DATA afterEnd<>+32(SB)/8, $-1
DATA afterEnd<>+40(SB)/8, $-1
DATA afterEnd<>+48(SB)/8, $-1
DATA afterEnd<>+56(SB)/8, $-1
GLOBL afterEnd<>(SB), RODATA|NOPTR, $64

// '0' and 9 in each byte, and the weights that join digits into pairs, fours and eights.
DATA constants<>+0(SB)/4, $0x30303030
DATA constants<>+4(SB)/4, $0x09090909
DATA constants<>+8(SB)/4, $0x010a010a
DATA constants<>+12(SB)/4, $0x00010064
DATA constants<>+16(SB)/4, $0x00012710
GLOBL constants<>(SB), RODATA|NOPTR, $20

// func matchAVX2(m *numberMemo, text []byte, cells *Span, stride int, matches []match)
TEXT ·matchAVX2(SB), NOSPLIT, $0-72
	MOVQ         m+0(FP), R8
	MOVQ         numberMemo_precedents(R8), R9
	SUBQ         $numberPrecedent__size, R9    // The slots count from one.
	MOVQ         text_base+8(FP), SI
	MOVQ         text_len+16(FP), R10
	SUBQ         $const_patternSize, R10
	MOVQ         cells+32(FP), R11
	MOVQ         stride+40(FP), R12
	MOVQ         matches_base+48(FP), DI
	MOVQ         matches_len+56(FP), R13
	LEAQ         afterEnd<>+32(SB), R14
	VPBROADCASTD constants<>+0(SB), Y8
	VPBROADCASTD constants<>+4(SB), Y9
	VPBROADCASTD constants<>+8(SB), Y10
	VPBROADCASTD constants<>+12(SB), Y11
	VPBROADCASTD constants<>+16(SB), Y12
	VPXOR        Y13, Y13, Y13

cell:
	MOVL Span_From(R11), AX
	MOVL Span_To(R11), CX
	XORL BX, BX
	CMPQ AX, R10
	JGT  store
	SUBQ AX, CX
	CMPQ CX, $const_patternSize
	JCC  store

	// Y0 is the text less '0', and Y1 its pattern.
	NEGQ     CX
	VPXOR    (SI)(AX*1), Y8, Y0
	VPOR     (R14)(CX*1), Y0, Y0
	VPMINUB  Y0, Y9, Y2
	VPCMPEQB Y0, Y2, Y2
	VPANDN   Y0, Y2, Y1

	// DX is the slot.
	VPMOVMSKB Y2, DX
	VPCMPEQB  Y0, Y13, Y2
	VPMOVMSKB Y2, AX
	MOVL      DX, CX
	NEGL      CX
	ANDL      CX, AX
	ANDL      DX, AX
	SHLL      $24, AX
	ADDL      AX, DX
	IMULL     $0x2c1b3c6d, DX
	SHRL      $24, DX
	VPERMQ    $0x4e, Y0, Y4

search:
	MOVBLZX numberMemo_slots(R8)(DX*1), BX
	TESTL   BX, BX
	JZ      store
	INCB    DX
	IMUL3Q  $numberPrecedent__size, BX, R15
	ADDQ    R9, R15
	VPAND   numberPrecedent_fixed(R15), Y0, Y2
	VPOR    Y1, Y2, Y2
	VPXOR   numberPrecedent_pattern(R15), Y2, Y2
	VPTEST  Y2, Y2
	JNZ     search

	// The upper half gets the last 16 digits, and the lower any before them.
	VPSHUFB      numberPrecedent_sameHalf(R15), Y0, Y2
	VPSHUFB      numberPrecedent_otherHalf(R15), Y4, Y3
	VPOR         Y3, Y2, Y2
	VPMADDUBSW   Y10, Y2, Y2
	VPMADDWD     Y11, Y2, Y2
	VEXTRACTI128 $1, Y2, X3
	VPACKUSDW    X3, X2, X2
	VPMADDWD     X12, X2, X2
	VPEXTRD      $1, X2, AX
	VPEXTRD      $2, X2, CX
	IMULQ        $100000000, AX
	ADDQ         CX, AX
	VPEXTRD      $3, X2, CX
	IMULQ        $100000000, AX
	ADDQ         CX, AX
	MOVQ         AX, CX
	SUBQ         numberPrecedent_least(R15), CX
	CMPQ         CX, numberPrecedent_span(R15)
	JHI          search

store:
	MOVQ AX, match_digits(DI)
	MOVQ BX, match_precedent(DI)
	ADDQ $match__size, DI
	LEAQ (R11)(R12*8), R11
	DECQ R13
	JNZ  cell
	VZEROUPPER
	RET
