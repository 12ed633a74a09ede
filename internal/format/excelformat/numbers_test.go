package excelformat

import (
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAShortestNumeralIsWhatWouldBeWritten(t *testing.T) {
	const letters = "00000001234567899.-e "
	random := rand.New(rand.NewPCG(1, 2))
	taken := 0
	for range 200_000 {
		text := make([]byte, random.IntN(19))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		got, isShortest := parseShortest(text)
		if !isShortest {
			continue
		}
		taken++
		want, err := strconv.ParseFloat(string(text), 64)
		if written := appendShortest(nil, text, want); err != nil || got != want || string(written) != string(text) {
			t.Fatalf("%s gave %v, want %v, written as %s (%v)", text, got, want, written, err)
		}
	}
	if taken < 10_000 {
		t.Errorf("only %d were taken", taken)
	}
}
