package delta

// The names of the change data feed.
const (
	FeedFolder       = "_change_data"
	ChangeTypeColumn = "_change_type"
)

// ChangeFile names a file of the change data feed. A commit that has any says all of its changes by them.
type ChangeFile struct {
	Path            string    `json:"path"`
	PartitionValues Partition `json:"partitionValues"`
	Size            int64     `json:"size"`
	DataChange      bool      `json:"dataChange"`
}

// HasFeed reports whether the table has the change data feed.
func (s *Snapshot) HasFeed() bool { return s.isOn(changeDataFeed) }
