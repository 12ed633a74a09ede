package column

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestElementsAreComposedAsAnyKeysAndTexts(t *testing.T) {
	const letters = "\"\\\n\x1f aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!#[]\x7f"
	random := rand.New(rand.NewPCG(1, 2))
	word := func() []byte {
		text := make([]byte, random.IntN(20))
		for i := range text {
			text[i] = letters[random.IntN(len(letters))]
		}
		return text
	}
	for range 5000 {
		got, want := Composer{Form: Element}, Composer{Form: Element}
		got.Open(Object)
		want.Open(Object)
		for range 2 {
			name, text := word(), word()
			key := NewElementKey(string(name))
			got.ElementKey(&key)
			got.ElementText(text)
			want.Key(name)
			want.Text(text)
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("got %s, want %s", got.Data, want.Data)
		}
	}
}
