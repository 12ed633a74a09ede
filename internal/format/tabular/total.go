package tabular

import (
	"math"
	"slices"
	"strconv"
	"strings"
)

// totalWords start the label of a total.
var totalWords = []string{
	"total", "totals", "grand total", "sum", "totale", "totaal", "totalt", "summe", "gesamt", "gesamtsumme", "gesamtergebnis",
	"somme", "suma", "summa", "итого", "合計", "合计", "总计",
}

// subtotalWords start the label of a subtotal, and groupEndings follow the name of a group in one.
var (
	subtotalWords = []string{"subtotal", "subtotals", "sub-total", "sub total", "zwischensumme", "sous-total", "小計", "小计"}
	groupEndings  = []string{" total", " totals", " subtotal", " ergebnis"}
)

// labelStarts and labelEnds have a mark for the first and the last three bytes of those words. Every row is
// asked for a label, and these answer for nearly all.
var labelStarts, labelEnds = func() (starts, ends [1 << 12]bool) {
	for _, word := range slices.Concat(totalWords, subtotalWords) {
		starts[markOf([]byte(word))] = true
		starts[markOf([]byte(strings.ToUpper(word)))] = true
	}
	for _, ending := range groupEndings {
		ends[markOf([]byte(ending[len(ending)-shortestLabel:]))] = true
	}
	return starts, ends
}()

const shortestLabel = len("sum")

// markOf hashes the first three bytes of a text, in either case of ASCII.
func markOf(text []byte) uint32 {
	three := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16
	return (three | 0x202020) * 0x9E3779B1 >> 20
}

// MayBeTotalLabel is a quick test that lets all pass that IsTotalLabel takes, also with spaces around them.
func MayBeTotalLabel(cell []byte) bool {
	// No label both starts and ends with a digit, which spares numbers and dates the call.
	return len(cell) >= shortestLabel && (cell[0]-'0' > 9 || cell[len(cell)-1]-'0' > 9) && hasLabelsMark(cell)
}

func hasLabelsMark(cell []byte) bool {
	end := cell[len(cell)-shortestLabel:]
	return labelStarts[markOf(cell)] || labelEnds[markOf(end)] || cell[0] <= ' ' || end[shortestLabel-1] <= ' '
}

// IsTotalLabel reports whether a cell says that its row is a total, as "Total", "Sum of March" and "North Total" do.
func IsTotalLabel[T string | []byte](cell T) bool {
	if len(cell) == 0 || isDigit(cell[0]) && isDigit(cell[len(cell)-1]) {
		return false
	}
	return endsGroup(cell) || startsWithWord(cell, totalWords) || startsWithWord(cell, subtotalWords)
}

func endsGroup[T string | []byte](cell T) bool {
	for _, ending := range groupEndings {
		at := len(cell) - len(ending)
		if at > 0 && cell[at] == ' ' && strings.EqualFold(string(cell[at:]), ending) {
			return true
		}
	}
	return false
}

func startsWithWord[T string | []byte](cell T, words []string) bool {
	for _, word := range words {
		if len(cell) < len(word) || cell[0]|0x20 != word[0]|0x20 {
			continue
		}
		endsThere := len(cell) == len(word) || cell[len(word)] == ' ' || cell[len(word)] == ':'
		if endsThere && strings.EqualFold(string(cell[:len(word)]), word) {
			return true
		}
	}
	return false
}

// LabelCells is how many of a row's cells that are not empty may have that label, as in "2026,Total,30".
const LabelCells = 2

// totalLabel returns which cell has that label, or -1.
func (l *Line) totalLabel() int {
	seen := 0
	for i := 0; i < l.reach && seen < LabelCells; i++ {
		if l.kinds[i] == Words && IsTotalLabel(l.Cells[i]) {
			return i
		}
		seen += min(len(l.Cells[i]), 1)
	}
	return -1
}

// MayBeSubtotal reports whether a line has the label of one. In a full row, a bare "Total" is
// a category like any other, as statistics have it beside "Men" and "Women".
func (l *Line) MayBeSubtotal(shape Shape) bool {
	label := l.totalLabel()
	if label < 0 || !l.HasValue() || l.isNamedLikeTotal(label) {
		return false
	}
	isBare := slices.Contains(totalWords, strings.ToLower(l.Cells[label]))
	return !isBare || slices.Contains(l.Cells[:label], "") || len(l.Cells) < shape.Least || l.hasEmptyAfter(label)
}

// isNamedLikeTotal reports whether the label is a name such as "Total Energies", which the words beside it describe.
func (l *Line) isNamedLikeTotal(label int) bool {
	words := 0
	for _, kind := range l.kinds[label+1:] {
		if kind == Words {
			words++
		}
	}
	return words > 1 && startsWithWord(l.Cells[label], totalWords)
}

// IsLikelySubtotal reports whether a line that MayBeSubtotal says so plainly, or has gaps as one does.
func (l *Line) IsLikelySubtotal() bool {
	label := l.totalLabel()
	return startsWithWord(l.Cells[label], subtotalWords) || slices.Contains(l.Cells[:label], "") || l.hasEmptyAfter(label)
}

func (l *Line) hasEmptyAfter(cell int) bool { return cell+1 < l.reach && l.Cells[cell+1] == "" }

// decimalMarks are the ways to read a number. A column's notation is not known here, so it is summed in each.
var decimalMarks = [...]byte{'.', ','}

type sum struct {
	under [len(decimalMarks)]float64
	// count is that of the numbers, and words that of the other cells that are not empty.
	count, words int
}

// columnSums has a sum for each column.
type columnSums []sum

// Sums adds up the numbers in each column of a table.
type Sums struct {
	// group has those since the last subtotal.
	all, group columnSums
}

// Add takes a cell of any kind.
func (s *Sums) Add(column int, cell string) {
	if cell == "" {
		return
	}
	if !isNumber(cell) {
		s.AddOther(column)
		return
	}
	var amounts [len(decimalMarks)]float64
	for i, mark := range decimalMarks {
		amounts[i], _ = parseAmount(cell, mark)
	}
	s.all.add(column, amounts)
	s.group.add(column, amounts)
}

// AddNumber takes a cell that is stored as a number, and so has no notation.
func (s *Sums) AddNumber(column int, value float64) {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		s.AddOther(column)
		return
	}
	amounts := [len(decimalMarks)]float64{value, value}
	s.all.add(column, amounts)
	s.group.add(column, amounts)
}

// AddOther takes a cell that is neither empty nor a number.
func (s *Sums) AddOther(column int) {
	s.all.at(column).words++
	s.group.at(column).words++
}

// StartsWithLetter quickly finds most of the cells that AddOther may take.
func StartsWithLetter(cell []byte) bool { return len(cell) > 0 && (cell[0]|0x20)-'a' < 26 }

func (s *columnSums) at(column int) *sum {
	if column >= len(*s) {
		*s = append(*s, make([]sum, column+1-len(*s))...)
	}
	return &(*s)[column]
}

func (s *columnSums) add(column int, amounts [len(decimalMarks)]float64) {
	to := s.at(column)
	to.count++
	for i, amount := range amounts {
		to.under[i] += amount
	}
}

// endGroup reports whether a line is the subtotal of the rows since the last one, and then starts a new group.
// One right below another is that of several groups.
func (s *Sums) endGroup(l *Line, shape Shape) bool {
	if !l.MayBeSubtotal(shape) || len(s.all) == 0 {
		return false
	}
	hasSeveralRows := slices.ContainsFunc(s.group, func(column sum) bool { return column.count > 1 })
	answer := s.group.areIn(l, shape)
	isSubtotal := len(s.group) == 0 || answer == Yes || answer == Unset && hasSeveralRows
	if isSubtotal {
		s.group = nil
	}
	return isSubtotal
}

// areIn tells whether most of the numbers and dates after a line's label are sums of their columns, or none is.
// Anything between is Unset: it may be a total with a mean, or the third row, whose id is the sum of 1 and 2.
func (s columnSums) areIn(l *Line, shape Shape) Answer {
	sums, others, mayBeNumbered := 0, 0, false
	for i := l.totalLabel() + 1; i < l.reach; i++ {
		cell := l.Cells[i]
		equalsCell := func(column sum) bool { return column.equals(cell) }
		// A line that is too short for a row does not show which column a number is under.
		isSum := i < len(s) && equalsCell(s[i]) || len(l.Cells) < shape.Least && slices.ContainsFunc(s, equalsCell)
		isZero := strings.Trim(cell, "0.,") == "" // That is the sum of too many columns to show anything.
		switch {
		case l.Kind(i) < Number || isZero:
		case l.Kind(i) != Number || !isSum:
			others++
		case cell == "3" && i < len(s) && s[i].count == 2:
			mayBeNumbered = !slices.Contains(l.kinds[l.totalLabel()+1:], Words)
		default:
			sums++
		}
	}
	switch {
	case sums == 0 && others == 0 && mayBeNumbered:
		return Unset
	case sums == 0:
		return No
	case sums > others:
		return Yes
	}
	return Unset
}

// equals allows for a total that was rounded, and for rows that were rounded after they were added.
func (s sum) equals(cell string) bool {
	// Nobody adds up a column of text, though it may have a number here and there.
	if s.words > 2*s.count {
		return false
	}
	for i, mark := range decimalMarks {
		total, decimals := parseAmount(cell, mark)
		tolerance := 1e-9 * math.Abs(total)
		if decimals > 0 {
			tolerance += math.Pow10(-decimals) * math.Sqrt(float64(s.count))
		}
		if total != 0 && math.Abs(total-s.under[i]) <= tolerance {
			return true
		}
	}
	return false
}

// parseAmount reads a number under one decimal mark, and ignores all other marks. It is 0 if it cannot be read so.
func parseAmount(cell string, mark byte) (value float64, decimals int) {
	hasMark, isNegative := false, false
	for i := range len(cell) {
		switch c := cell[i]; {
		case isDigit(c):
			value = 10*value + float64(c-'0')
			if hasMark {
				decimals++
			}
		case c == 'e' || c == 'E':
			value, _ = strconv.ParseFloat(cell, 64)
			_, fraction, _ := strings.Cut(cell, ".")
			return value, len(fraction)
		case c == mark && hasMark:
			return 0, 0
		case c == mark:
			hasMark = true
		case c == '-' || c == '(':
			isNegative = true
		}
	}
	if isNegative {
		value = -value
	}
	return value / math.Pow10(decimals), decimals
}
