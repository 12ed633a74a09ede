package ledger

import "time"

// Merge is what a stream remembers that merges its records by key.
type Merge struct {
	// Key and Sequence are the columns' paths, as a schema hint has them. They never change.
	Key      []string `json:"key"`
	Sequence []string `json:"sequence,omitempty"`
	// Sender is the option cdc, which bears on the order of events.
	Sender string `json:"sender,omitempty"`
	// Seed is that of the keys' hashes.
	Seed uint64 `json:"seed,string"`
	// Rows is how many the table has, but for what other writers have done since the first merge.
	Rows int64 `json:"rows"`
	// Tombstones are the deletes that are remembered, the oldest segment first.
	Tombstones []Tombstones `json:"tombstones,omitempty"`
}

// Tombstones is a segment of deleted keys, in the ledger's folder.
type Tombstones struct {
	Name string `json:"name"`
	Keys int64  `json:"keys"`
	// Written is the time of its batch. None of its deletes was loaded later.
	Written time.Time `json:"written"`
}

// Merged says what became of some events. Each counts once.
type Merged struct {
	Inserted int64 `json:"inserted"`
	Updated  int64 `json:"updated"`
	Deleted  int64 `json:"deleted"`
	// Superseded changed nothing: their key has a later event, or they delete a key that has no row.
	Superseded int64 `json:"superseded"`
}

// Add takes in more events.
func (m *Merged) Add(more Merged) {
	m.Inserted += more.Inserted
	m.Updated += more.Updated
	m.Deleted += more.Deleted
	m.Superseded += more.Superseded
}
