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
	return label >= 0 && l.HasValue() && (!isBareTotal(l.Cells[label]) || l.hasGap(shape))
}

func isBareTotal(label string) bool { return slices.Contains(totalWords, strings.ToLower(label)) }

// mayBeName reports whether a line's label may be a name, as "Total Wine" and "Colgate Total" are.
func (l *Line) mayBeName() bool {
	label := strings.TrimSuffix(l.Cells[l.totalLabel()], ":")
	return !isBareTotal(label) && !startsWithWord(label, subtotalWords)
}

// hasGap reports whether a line is too short for a row, or has an empty cell before its label or right after it.
func (l *Line) hasGap(shape Shape) bool {
	label := l.totalLabel()
	return l.hasEmptyAfter(label) || slices.Contains(l.Cells[:label], "") || len(l.Cells) < shape.Least
}

func (l *Line) hasEmptyAfter(cell int) bool { return cell+1 < l.reach && l.Cells[cell+1] == "" }

func (l *Line) wordsAfterLabel() (words int) {
	for _, kind := range l.kinds[l.totalLabel()+1:] {
		if kind == Words {
			words++
		}
	}
	return words
}

// hasOnlyZeros reports whether no value after a line's label is anything else.
func (l *Line) hasOnlyZeros() bool {
	for i := l.totalLabel() + 1; i < l.reach; i++ {
		if l.Kind(i).isValue() && !isZero(l.Cells[i]) {
			return false
		}
	}
	return true
}

func isZero(cell string) bool { return strings.Trim(cell, "0.,"+numberTrimmings) == "" }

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
	// ended has the groups before that one.
	ended []endedGroup
	// latest has the last text in each column that the label of a full row can be in. A subtotal may repeat it.
	latest [LabelCells][]byte
	// hasNamedSubtotals says that the label of one has been like a name.
	hasNamedSubtotals bool
	// missed is the group's latest near miss, or nil.
	missed *nearMiss
}

// Add takes a cell of any kind.
func (s *Sums) Add(column int, cell string) {
	if cell == "" {
		return
	}
	if !isNumber(cell) {
		s.AddOther(column, []byte(cell))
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
		s.AddOther(column, nil)
		return
	}
	amounts := [len(decimalMarks)]float64{value, value}
	s.all.add(column, amounts)
	s.group.add(column, amounts)
}

// AddOther takes a cell that is neither empty nor a number.
func (s *Sums) AddOther(column int, cell []byte) {
	if column < LabelCells {
		s.latest[column] = append(s.latest[column][:0], cell...)
	}
	s.all.at(column).words++
	s.group.at(column).words++
}

// Reorder moves the sums with their columns, when a header has the names of the one before in another order.
func (s *Sums) Reorder(before, after []string) {
	from := make([]int, len(after))
	for i, name := range after {
		// Columns of the same name keep their order.
		for before[from[i]] != name || slices.Contains(from[:i], from[i]) {
			from[i]++
		}
	}
	s.all.reorder(from)
	s.group.reorder(from)
	for i := range s.ended {
		s.ended[i].sums.reorder(from)
	}
	if s.missed != nil {
		s.missed.through.reorder(from)
	}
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

// addAll adds the sums of other rows, or takes them away if the sign is -1.
func (s *columnSums) addAll(other columnSums, sign int) {
	for i, column := range other {
		to := s.at(i)
		to.count += sign * column.count
		to.words += sign * column.words
		for mark, amount := range column.under {
			to.under[mark] += float64(sign) * amount
		}
	}
}

func (s *columnSums) reorder(from []int) {
	moved := make(columnSums, len(from))
	for i := range moved {
		moved[i] = *s.at(from[i])
	}
	*s = moved
}

// mostNumbers returns how many the column with the most has.
func (s columnSums) mostNumbers() (most int) {
	for _, column := range s {
		most = max(most, column.count)
	}
	return most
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
		switch {
		case l.Kind(i) < Number:
		case isZero(cell): // That is the sum of too many columns to show anything.
		case l.Kind(i) != Number || !isSum:
			others++
		case cell == "3" && i < len(s) && s[i].count == 2:
			mayBeNumbered = l.hasEmptyAfter(l.totalLabel()) || l.wordsAfterLabel() == 0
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
