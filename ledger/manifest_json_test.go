package ledger

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/alluvia-dev/alluvia/internal/storage"
)

// randomEntry returns a plain entry, of which a few fields of any kind may have been changed.
func randomEntry(random *rand.Rand) Entry {
	e := loaded(random.IntN(1000))
	e.Times = Times{}
	e.Load.Inode = []string{"", "1a-2b"}[random.IntN(2)]
	for range random.IntN(3) {
		field := reflect.ValueOf(&e).Elem()
		for field.Kind() == reflect.Struct {
			field = field.Field(random.IntN(field.NumField()))
		}
		switch field.Kind() {
		case reflect.String:
			field.SetString([]string{"", "a", string([]byte{'a', byte(random.Uint32())}), "ä", filesKey}[random.IntN(5)])
		case reflect.Bool:
			field.SetBool(true)
		case reflect.Uint64:
			field.SetUint(random.Uint64())
		default:
			field.SetInt(int64(random.Uint64()) >> random.IntN(64) * random.Int64N(2))
		}
	}
	return e
}

func TestAManifestIsWrittenAndReadAsEncodingJSONDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 10_000 {
		m := Manifest{Table: storage.Path(filesKey)}
		for range random.IntN(3) {
			m.Files = append(m.Files, randomEntry(random))
		}
		data, err := m.encode()
		check(t, err)
		if want, _ := json.Marshal(&m); !bytes.Equal(data, want) {
			t.Fatalf("got  %s\nwant %s", data, want)
		}
		if random.IntN(2) == 0 {
			const damage = "\x00\xff \"\\%,-.019e{}]"
			data[len(data)-1-random.IntN(min(len(data), 250))] = damage[random.IntN(len(damage))]
		}
		var got, want Manifest
		err = got.decode(data, false)
		wantErr := json.Unmarshal(data, &want)
		if (err == nil) != (wantErr == nil) || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s:\ngot  %+v, %v\nwant %+v, %v", data, got, err, want, wantErr)
		}
	}
}

func TestTheEntryOfALoadedFileIsPlain(t *testing.T) {
	e := loaded(1)
	e.Times = Times{}
	if _, _, ok := cutPlain(e.appendPlain(nil)); !ok || !e.isPlain() {
		t.Fatal("it is left to encoding/json")
	}
}
