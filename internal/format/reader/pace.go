package reader

// Pace sizes the runs of records that a reader hands over at once, and bounds the work that is lost where they often end early.
type Pace struct {
	// reach is how many bytes to try next, after wait more records. pause is the last such wait.
	reach, wait, pause int
}

// A run is made from between leastReach and MostReach bytes, so that it and its values stay in a core's cache.
// After one of under fewRecords, up to longestPause records are read alone.
const (
	leastReach   = 512
	MostReach    = 48 << 10
	fewRecords   = 4
	longestPause = 1024
)

// Waits reports whether the next record is to be read alone, and counts it.
func (p *Pace) Waits() bool {
	if p.wait == 0 {
		return false
	}
	p.wait--
	return true
}

// Reach returns how many bytes the next run is to have.
func (p *Pace) Reach() int { return max(p.reach, leastReach) }

// Grow follows a run that was taken whole.
func (p *Pace) Grow() {
	p.reach = min(2*p.Reach(), MostReach)
	if p.reach == MostReach {
		p.pause = 0
	}
}

// BackOff follows one that ended early, after so many records and bytes.
func (p *Pace) BackOff(records, size int) {
	p.reach = min(2*size, MostReach)
	if records >= fewRecords {
		p.pause = 0
		return
	}
	p.pause = min(2*p.pause+1, longestPause)
	p.wait = p.pause / 2
}
