package csvformat

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestClassify(t *testing.T) {
	const alphabet = ",;\"'\n\r\x00\x01\x7f\x80\xac\xffab+-"
	random := rand.New(rand.NewPCG(1, 2))
	pick := func() byte { return alphabet[random.IntN(len(alphabet))] }
	for range 5000 {
		text := make([]byte, blockSize*random.IntN(4))
		for i := range text {
			text[i] = pick()
		}
		s := seek(pick(), pick(), pick())
		var want []masks
		for block := range slices.Chunk(text, blockSize) {
			where := func(c byte) (mask uint64) {
				for i := range block {
					if block[i] == c {
						mask |= 1 << i
					}
				}
				return mask
			}
			want = append(want, masks{where(s.sep), where(s.quote), where(s.other), where('\n'), where('\r')})
		}
		for name, way := range map[string]func([]byte, *sought, []masks){"this machine's": classify, "portable": classifyWords} {
			got := slices.Repeat([]masks{{seps: 1}}, len(want))
			way(text, &s, got)
			if !slices.Equal(got, want) {
				t.Fatalf("%s: %q with %q gave %x", name, text, s, got)
			}
		}
	}
}
