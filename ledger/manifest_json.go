package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// This file writes and reads a manifest's JSON an entry at a time. Most of it is entries, and most of those are plain.

// filesKey starts the last member of a manifest. No string before it can hold these bytes, since its quotes would be escaped.
const filesKey = `,"files":[`

// encode returns the same as json.Marshal.
func (m *Manifest) encode() ([]byte, error) {
	if len(m.Files) == 0 {
		return json.Marshal(m)
	}
	header := *m
	header.Files = []Entry{}
	data, err := json.Marshal(&header)
	if err != nil {
		return nil, err
	}
	data = bytes.TrimSuffix(data, []byte("]}"))
	for i := range m.Files {
		start := len(data)
		if data, err = m.Files[i].appendJSON(data); err != nil {
			return nil, err
		}
		data = append(data, ',')
		if i == 0 { // The others are likely to be about as long.
			data = slices.Grow(data, min(len(data)-start+16, 512)*len(m.Files))
		}
	}
	return append(data[:len(data)-1], "]}"...), nil
}

func (e *Entry) appendJSON(data []byte) ([]byte, error) {
	if e.isPlain() {
		return e.appendPlain(data), nil
	}
	text, err := json.Marshal(e)
	return append(data, text...), err
}

var errOtherLayout = errors.New("the JSON is not laid out as Alluvia writes it")

// decode fills an empty manifest as json.Unmarshal does. If abridge is set, it may check the entries and leave them out.
func (m *Manifest) decode(data []byte, abridge bool) error {
	if m.decodeInParts(data, abridge) == nil {
		return nil
	}
	*m = Manifest{}
	return json.Unmarshal(data, m)
}

func (m *Manifest) decodeInParts(data []byte, abridge bool) error {
	header, rest, found := bytes.Cut(data, []byte(filesKey))
	if !found {
		return errOtherLayout
	}
	if err := json.Unmarshal(append(slices.Clip(header), '}'), m); err != nil {
		return err
	}
	m.abridged = abridge
	if !abridge {
		m.Files = make([]Entry, 0, bytes.Count(rest, []byte(plainStart)))
	}
	for more := true; more; {
		e, after, err := cutEntry(rest)
		if err != nil {
			return err
		}
		if !abridge {
			m.Files = append(m.Files, e)
		}
		rest, more = bytes.CutPrefix(after, []byte(","))
	}
	if string(rest) != "]}" {
		return errOtherLayout
	}
	return nil
}

// cutEntry reads the entry with which some JSON starts.
func cutEntry(data []byte) (_ Entry, rest []byte, _ error) {
	if e, rest, ok := cutPlain(data); ok {
		return e, rest, nil
	}
	var e Entry
	decoder := json.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&e)
	return e, data[decoder.InputOffset():], err
}
