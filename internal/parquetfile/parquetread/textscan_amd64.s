//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// A load from 32-n bytes into this gives n bytes of ones, and then zeros.
DATA headMasks<>+0(SB)/8, $-1
DATA headMasks<>+8(SB)/8, $-1
DATA headMasks<>+16(SB)/8, $-1
DATA headMasks<>+24(SB)/8, $-1
GLOBL headMasks<>(SB), RODATA|NOPTR, $64

// HEAD loads the first 32 bytes of a text, with zeros after its end. It uses AX.
#define HEAD(text, length, head) \
	MOVL    $const_textHead, AX \
	CMPQ    length, AX          \
	CMOVQCS length, AX          \
	NEGQ    AX                  \
	VMOVDQU 32(R8)(AX*1), head  \
	VPAND   (text), head, head

// ORDER compares the head in Y0 with another. AX gets the place of the first byte in which it is greater, and DX that
// of the first in which it is less. Either is 32 if there is none. The flags are those of comparing AX with DX.
#define ORDER(other) \
	VPMINUB   Y0, other, Y3 \
	VPCMPEQB  Y3, Y0, Y4    \
	VPCMPEQB  Y3, other, Y5 \
	VPMOVMSKB Y4, AX        \
	VPMOVMSKB Y5, DX        \
	NOTL      AX            \
	NOTL      DX            \
	TZCNTL    AX, AX        \
	TZCNTL    DX, DX        \
	CMPL      AX, DX

// func scanTextsAVX2(s *textScan)
//
// It stops before a text that is not whole, that lies within 32 bytes of the end, or that only its later bytes tell from
// an extreme. It moves the scan's slices within their own memory or into that of data, which the caller keeps alive.
TEXT ·scanTextsAVX2(SB), NOSPLIT, $0-8
	MOVQ s+0(FP), DI
	MOVQ textScan_data(DI), SI     // the next length
	MOVQ textScan_data+8(DI), R9
	ADDQ SI, R9                    // the end of the data
	MOVQ textScan_left(DI), CX
	MOVL textScan_lengths(DI), R10
	LEAQ headMasks<>(SB), R8

	MOVQ textScan_low(DI), R11
	MOVQ textScan_low+8(DI), BX
	HEAD(R11, BX, Y1)
	MOVQ textScan_high(DI), R11
	MOVQ textScan_high+8(DI), BX
	HEAD(R11, BX, Y2)

loop:
	TESTQ CX, CX
	JZ    done
	LEAQ  (4+const_textHead)(SI), AX
	CMPQ  AX, R9
	JHI   done
	MOVL  (SI), BX                 // the text's length
	LEAQ  4(SI), R11               // its start
	LEAQ  (R11)(BX*1), R12         // its end
	CMPQ  R12, R9
	JCC   done
	HEAD(R11, BX, Y0)
	ORDER(Y2)
	JCS   newHigh
	JEQ   headAsHigh

checkLow:
	ORDER(Y1)
	JHI newLow
	JEQ headAsLow

next:
	ORL  BX, R10
	MOVQ R12, SI
	DECQ CX
	JMP  loop

	// Of two texts with one head, the shorter is the less, unless both go on after it.
headAsHigh:
	MOVQ    textScan_high+8(DI), DX
	MOVQ    DX, AX
	CMPQ    BX, AX
	CMOVQCS BX, AX
	CMPQ    AX, $const_textHead
	JHI     done
	CMPQ    BX, DX
	JLS     checkLow

newHigh:
	VMOVDQA Y0, Y2
	MOVQ    R11, textScan_high(DI)
	MOVQ    BX, textScan_high+8(DI)
	MOVQ    R9, AX
	SUBQ    R11, AX
	MOVQ    AX, textScan_high+16(DI)
	JMP     next

headAsLow:
	MOVQ    textScan_low+8(DI), DX
	MOVQ    DX, AX
	CMPQ    BX, AX
	CMOVQCS BX, AX
	CMPQ    AX, $const_textHead
	JHI     done
	CMPQ    BX, DX
	JCC     next

newLow:
	VMOVDQA Y0, Y1
	MOVQ    R11, textScan_low(DI)
	MOVQ    BX, textScan_low+8(DI)
	MOVQ    R9, AX
	SUBQ    R11, AX
	MOVQ    AX, textScan_low+16(DI)
	JMP     next

done:
	MOVQ SI, AX
	SUBQ textScan_data(DI), AX
	MOVQ SI, textScan_data(DI)
	SUBQ AX, textScan_data+8(DI)
	SUBQ AX, textScan_data+16(DI)
	MOVQ CX, textScan_left(DI)
	MOVL R10, textScan_lengths(DI)
	VZEROUPPER
	RET
