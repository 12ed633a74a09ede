package transform

import "github.com/alluvia-dev/alluvia/internal/column"

// object appends a JSON object, a member at a time.
type object struct {
	text  []byte
	count int
}

func newObject(dst []byte) *object { return &object{text: append(dst, '{')} }

func (o *object) separate() {
	if o.count > 0 {
		o.text = append(o.text, ',')
	}
	o.count++
}

// key starts a member, whose value the caller appends.
func (o *object) key(name string) {
	o.separate()
	o.text = append(column.AppendQuoted(o.text, name), ':')
}

// nest appends another object under a key, unless that is empty.
func (o *object) nest(name string, inner *object) {
	if inner.count > 0 {
		o.key(name)
		o.text = append(o.text, inner.end()...)
	}
}

// members appends those of another object's text, which may be nil.
func (o *object) members(other []byte) {
	if len(other) > len("{}") {
		o.separate()
		o.text = append(o.text, other[1:len(other)-1]...)
	}
}

func (o *object) end() []byte { return append(o.text, '}') }
