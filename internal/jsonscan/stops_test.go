package jsonscan

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestStopsAreFoundFromAnyPosition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	isStop := func(c byte) bool { return c == '"' || c == '\\' || c < ' ' }
	var s stops
	for range 2000 {
		text := make([]byte, random.IntN(4*stretch))
		rarity := 1 + random.IntN(400)
		for i := range text {
			text[i] = " !#[]a\x7f\x80\xa2\xdc\xff"[random.IntN(11)]
			if random.IntN(rarity) == 0 {
				text[i] = "\"\\\x00\n\x1f"[random.IntN(5)]
			}
		}
		s.forget()
		for i := 0; i < len(text); i += 1 + random.IntN(90) {
			want := len(text)
			if k := slices.IndexFunc(text[i:], isStop); k >= 0 {
				want = i + k
			}
			if near := s.near(i); near < len(text) && near != want || s.next(text, i) != want || nextInWords(text, i) != want {
				t.Fatalf("%q from %d", text, i)
			}
		}
	}
}
