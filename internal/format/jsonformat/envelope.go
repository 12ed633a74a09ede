package jsonformat

import (
	"bytes"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/leftout"
	"github.com/alluvia-dev/alluvia/internal/options"
	"github.com/alluvia-dev/alluvia/schema"
)

// This file finds the records in an envelope, and accounts for its other members.

// envelope adds the records that lie under some keys in the value at the window's position.
func (j *fileReader) envelope(keys []string) error {
	w := &j.window
	c, err := j.peek()
	switch {
	case err != nil:
		return err
	case c == '[' && len(keys) == 0:
		return j.parts(']', j.elements)
	case c == '[':
		return j.parts(']', func() error { return j.envelope(keys) })
	case c == 'n':
		return j.pass()
	case len(keys) == 0:
		return j.element()
	}
	found := false
	var seen []string
	// list is the first other member that is an array, and so may have the records.
	list := ""
	if c == '{' {
		err = j.parts('}', func() error {
			key, err := j.key()
			if len(seen) < 10 {
				seen = append(seen, key)
			}
			if err != nil {
				return err
			}
			if !strings.EqualFold(key, keys[0]) {
				if list == "" && bytes.HasPrefix(w.Rest(), []byte("[")) {
					list = key
				}
				return j.leaveMember(key)
			}
			found = true
			j.envelopes.enter(key)
			defer j.envelopes.leave()
			return j.envelope(keys[1:])
		})
		j.envelopes.endObject()
	}
	if err == nil && !found {
		err = w.Errorf(w.Pos, "recordsPath leads to %q, and the keys here are %.40q: %s, or leave the file out with --exclude",
			keys[0], seen, j.advisePath(list))
	}
	return err
}

// advisePath proposes a member of the object being read as the place of the records, unless key is empty.
func (j *fileReader) advisePath(key string) string {
	if key == "" {
		return "correct it"
	}
	var path []string
	for _, part := range append(slices.Clone(j.envelopes.path), key) {
		path = append(path, schema.Quote(part))
	}
	return "set " + j.state.Advice(options.RecordsPath.Spec, strings.Join(path, "."))
}

// key reads a member's key, and moves to its value.
func (j *fileReader) key() (string, error) {
	w := &j.window
	end, err := j.whole()
	if err != nil {
		return "", err
	}
	v := j.record.Values[0]
	if v.Kind != column.String && v.Kind != column.Opaque {
		return "", j.syntaxError(w.Pos)
	}
	key := string(j.record.Bytes(v.Text))
	w.Pos = end
	return key, j.expect(':')
}

const unreadArrays = "arrays beside recordsPath were not loaded"

// leaveMember moves past the value of a member beside the records. An array may be more
// records, however short it is, so it is unread. Anything else is a margin.
func (j *fileReader) leaveMember(key string) error {
	w := &j.window
	end, err := j.whole()
	if err != nil {
		return err
	}
	values := j.record.Values
	if slices.ContainsFunc(values, isFilledArray) {
		j.nameArrays(append(slices.Clone(j.envelopes.path), key), values)
	}
	if !isFilledArray(values[0]) {
		j.envelopes.addMember(key, w.Text[w.Pos:end])
	}
	w.Pos = end
	return nil
}

func isFilledArray(v column.Value) bool { return v.Kind == column.Array && v.Nested > 0 }

// nameArrays names the outermost arrays in the value at a path, which is v[0].
func (j *fileReader) nameArrays(path []string, v []column.Value) {
	if isFilledArray(v[0]) {
		j.state.Unread.Add(unreadArrays, strings.Join(path, "."))
		return
	}
	for part := range column.Children(v) {
		if part[0].Nested > 0 {
			j.nameArrays(append(path, string(j.record.Bytes(part[0].Key))), part)
		}
	}
}

// envelopeText writes each envelope to the margins as a line of JSON, without its
// records. It starts an object only at its first other member, so a bare envelope leaves nothing.
type envelopeText struct {
	margins *leftout.Margins
	// path has the keys from the envelope to the object being read.
	path []string
	// started counts the objects on that path whose opening has been written.
	started    int
	needsComma bool
}

func (e *envelopeText) enter(key string) { e.path = append(e.path, key) }

func (e *envelopeText) leave() { e.path = e.path[:len(e.path)-1] }

func (e *envelopeText) addMember(key string, value []byte) {
	for ; e.started <= len(e.path); e.started++ {
		if e.started > 0 {
			e.addKey(e.path[e.started-1])
		}
		e.margins.AddString("{")
		e.needsComma = false
	}
	e.addKey(key)
	e.margins.Add(value)
	e.needsComma = true
}

func (e *envelopeText) addKey(key string) {
	if e.needsComma {
		e.margins.AddString(",")
	}
	e.margins.Add(column.AppendQuoted(nil, key))
	e.margins.AddString(":")
}

// endObject ends the object being read.
func (e *envelopeText) endObject() {
	if e.started <= len(e.path) {
		return
	}
	e.started--
	e.margins.AddString("}")
	if e.started == 0 {
		e.margins.AddString("\n")
	}
}
