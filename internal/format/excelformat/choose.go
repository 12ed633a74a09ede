package excelformat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// This file chooses the sheet to load when dataAddress names none.

// clearLead is how many times the cells of any other table a workbook's first must have to be taken for its data.
const clearLead = 4

// chooseSheet returns the sheet that the stream remembers, or else the one that has the table's
// columns, or else the workbook's one plain table. cells is for the advice where it stays in doubt.
func (w *workbook) chooseSheet(filled []outline, cells string) (sheet, error) {
	if len(filled) == 0 {
		return w.sheets[0], nil
	}
	known := w.state.Known.Sheet
	isKnown := func(s sheet) bool { return known != "" && strings.EqualFold(s.name, known) }
	candidates := slices.DeleteFunc(slices.Clone(filled), func(o outline) bool { return o.hidden && !isKnown(o.sheet) })
	if len(candidates) == 0 {
		candidates = filled
	}
	advice := w.adviseSheet(likeliest(candidates), cells)

	var chosen outline
	var isSure bool
	switch i := slices.IndexFunc(candidates, func(o outline) bool { return isKnown(o.sheet) }); {
	case i >= 0:
		chosen = candidates[i]
		isSure = true
		if rivals := rivalsOf(chosen, candidates); len(rivals) > 0 {
			isSure = false
			advice = w.adviseSheet(newest(rivals), cells)
		}
	case slices.ContainsFunc(w.sheets, isKnown):
		return sheet{}, fmt.Errorf("the stream's sheet %q is empty here, and another has data: set %s or %s",
			known, advice, w.adviseSheet(sheet{name: known}, cells))
	default:
		chosen, isSure = mainTable(withMostColumns(candidates))
		// A sheet with a new name has to look like the stream's. One with none of its columns fails on its header.
		isUnlike := known != "" && chosen.columns > 0 && 2*chosen.columns <= chosen.known
		if isUnlike {
			return sheet{}, fmt.Errorf("the stream's sheet %q is missing, and %q has only %d of the table's %d columns: "+
				"set %s or leave the file out with --exclude", known, chosen.name, chosen.columns, chosen.known, advice)
		}
	}
	if !isSure {
		return sheet{}, fmt.Errorf("it is not clear which of the sheets %.40q to load: name one or several, as in %s",
			outlineNames(candidates), advice)
	}
	return chosen.sheet, nil
}

// periodName matches the name of a sheet that is for one month, quarter, week or year.
var periodName = regexp.MustCompile(`(?i)\d\d|\b([qhw]|week ?)\d\b|` +
	`\b(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|nov(ember)?|dec(ember)?)\b`)

// rivalsOf returns the sheets that have a better claim than the one that the stream remembers.
// A workbook that gains a sheet each month still has the first, whose rows are loaded already.
func rivalsOf(remembered outline, candidates []outline) (rivals []outline) {
	isForPeriod := periodName.MatchString(remembered.name)
	for _, o := range candidates {
		isLater := isForPeriod && o.columns == remembered.columns && periodName.MatchString(o.name)
		if o.sheet != remembered.sheet && (o.columns > remembered.columns || isLater) {
			rivals = append(rivals, o)
		}
	}
	return rivals
}

// newest returns the last of the sheets that have most of the table's columns, since new ones are added at the end.
func newest(rivals []outline) sheet {
	best := withMostColumns(rivals)
	return best[len(best)-1].sheet
}

func withMostColumns(candidates []outline) []outline {
	most := slices.MaxFunc(candidates, func(a, b outline) int { return a.columns - b.columns }).columns
	return slices.DeleteFunc(slices.Clone(candidates), func(o outline) bool { return o.columns < most })
}

// mainTable returns the first sheet that is a table, and whether it dwarfs the other tables and is no smaller than the sheets before it.
func mainTable(candidates []outline) (main outline, isSure bool) {
	first := max(slices.IndexFunc(candidates, func(o outline) bool { return o.isTable }), 0)
	main = candidates[first]
	for i, o := range candidates {
		isLargerList := i < first && o.cells > max(main.cells, maxCoverLines)
		isAlike := i > first && o.isTable == main.isTable && o.cells*clearLead > main.cells
		if isLargerList || isAlike {
			return main, false
		}
	}
	return main, true
}

// maxCoverLines is how many lines of text pass for a cover sheet, however small the table behind it.
const maxCoverLines = 10

// likeliest returns the sheet to advise: the largest of those that have most of the table's columns.
func likeliest(candidates []outline) sheet {
	return slices.MaxFunc(withMostColumns(candidates), func(a, b outline) int { return a.cells - b.cells }).sheet
}

func outlineNames(outlines []outline) []string {
	sheets := make([]sheet, len(outlines))
	for i, o := range outlines {
		sheets[i] = o.sheet
	}
	return sheetNames(sheets)
}
