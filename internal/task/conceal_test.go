package task

import "testing"

func TestConceal(t *testing.T) {
	for message, want := range map[string]string{
		`line 3: it has 4 fields`:                               `line 3: it has 4 fields`,
		`its JSON is broken before "a\"b\\": mend it`:           `its JSON is broken before "…": mend it`,
		`set -o 'escape[a b]="' to read ["x" " y"]`:             `set -o 'escape[a b]="' to read ["…" "…"]`,
		`the row "-o 'secret'" may be a total`:                  `the row "…" may be a total`,
		`it was read with the escape ", but needs [" secret"]:`: `it was read with the escape "…"`,
	} {
		if got := conceal(message); got != want {
			t.Errorf("%s\n got %s\nwant %s", message, got, want)
		}
	}
}
