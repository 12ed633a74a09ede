package excelformat

import (
	"archive/zip"
	"bufio"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/column"
	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
	"github.com/alluvia-dev/alluvia/internal/format/ziparchive"
	"github.com/alluvia-dev/alluvia/internal/options"
)

// This file opens a workbook. Every part is streamed: excelize holds a part whole, at
// many times its size, and its stream of rows gives neither a cell's type nor its style.

// bytesPerElement sets the most elements of a part that describes the workbook from its most bytes.
const bytesPerElement = 64

type workbook struct {
	settings *settings
	state    *reader.State
	// isSurvey says that only the rows' shape is wanted, and often only that of the first.
	isSurvey bool
	buffers  *buffers
	archive  *zip.Reader
	parts    map[string]*zip.File // by ziparchive.PartName
	// folder is the one that has the list of sheets. Excel calls it xl.
	folder string
	sheets []sheet
	is1904 bool
	styles styles
}

type sheet struct {
	name   string
	hidden bool
	member *zip.File
}

func (r *fileReader) openWorkbook(in reader.Input, state *reader.State) (*workbook, error) {
	body := bufio.NewReader(in.Body)
	switch head, err := content.Peek(body); {
	case err != nil:
		return nil, err
	case content.Binary(head) == content.Office:
		return nil, errors.New("the file is an old .xls workbook, which is not supported, or is encrypted: save it as .xlsx with no password")
	case content.Binary(head) != content.Zip:
		return nil, content.Mismatch(content.Describe(head), "an Excel workbook")
	}
	in.Body = body
	archive, err := r.archives.Open(in, state)
	if err != nil {
		return nil, err
	}
	main := ziparchive.WorkbookPart(archive)
	switch {
	case ziparchive.FindPart(archive, "xl/workbook.bin") != nil:
		return nil, errors.New("the file is an .xlsb workbook, which is not supported: save it as .xlsx")
	case main == nil:
		return nil, content.Mismatch("a zip archive", "an Excel workbook")
	}
	w := &workbook{settings: &r.settings, state: state, isSurvey: in.Survey, buffers: &r.buffers, archive: archive}
	w.parts = map[string]*zip.File{}
	for _, member := range slices.Backward(archive.File) {
		w.parts[ziparchive.PartName(member.Name)] = member
	}
	if err := w.open(main); err != nil {
		return nil, reader.Damaged("the workbook", err)
	}
	return w, nil
}

func (w *workbook) open(main *zip.File) error {
	folder, name := path.Split(ziparchive.PartName(main.Name))
	w.folder = folder
	related, err := w.readRelations(folder + "_rels/" + name + ".rels")
	if err != nil {
		return err
	}
	if err := w.readSheetList(main, related.worksheets); err != nil {
		return err
	}
	if err := w.readStyles(related.styles); err != nil {
		return err
	}
	return w.openStrings(related.sharedStrings)
}

// relations are the parts that a workbook refers to. Those that it lacks are nil.
type relations struct {
	worksheets            map[string]*zip.File // by their ids
	sharedStrings, styles *zip.File
}

func (w *workbook) readRelations(part string) (relations, error) {
	related := relations{worksheets: map[string]*zip.File{}, styles: w.parts[w.folder+"styles.xml"]}
	if w.parts[part] == nil {
		return related, fmt.Errorf("it lacks its part %.100s", part)
	}
	err := w.walkSmall(w.parts[part], func(t *xmltoken.Reader) error {
		name := ziparchive.ResolvePart(w.folder, attribute(t, "Target"))
		member := w.parts[name]
		switch kind := path.Base(attribute(t, "Type")); {
		case kind == "worksheet" && member == nil:
			return fmt.Errorf("it lacks its part %.100s", name)
		case kind == "worksheet":
			related.worksheets[attribute(t, "Id")] = member
		case kind == "sharedStrings" && member != nil:
			related.sharedStrings = member
		case kind == "styles" && member != nil:
			related.styles = member
		}
		return nil
	})
	return related, err
}

func (w *workbook) readSheetList(main *zip.File, worksheets map[string]*zip.File) error {
	err := w.walkSmall(main, func(t *xmltoken.Reader) error {
		switch {
		case t.IsAt("workbook", "workbookPr"):
			epoch := strings.TrimSpace(attribute(t, "date1904"))
			w.is1904 = epoch == "1" || strings.EqualFold(epoch, "true")
		case t.IsAt("sheets", "sheet"):
			state := attribute(t, "state")
			if member := worksheets[attribute(t, "id")]; member != nil {
				w.sheets = append(w.sheets, sheet{name: attribute(t, "name"), hidden: state != "" && state != "visible", member: member})
			}
		}
		return nil
	})
	if err == nil && len(w.sheets) == 0 {
		return errors.New("it has no worksheet")
	}
	return err
}

// elementVisitor takes tokens that are at a start tag, and may read on to the element's end. It can return io.EOF to end a walk.
type elementVisitor func(*xmltoken.Reader) error

// walk reads a part with some tokens, and calls visit for each of its start tags.
func (w *workbook) walk(t *xmltoken.Reader, member *zip.File, visit elementVisitor) error {
	body, err := ziparchive.OpenMember(member, &w.state.Meter)
	if err != nil {
		return err
	}
	return w.walkText(t, body, visit)
}

func (w *workbook) walkText(t *xmltoken.Reader, text io.Reader, visit elementVisitor) (err error) {
	t.Reset(text, false)
	t.MaxDepth = w.settings.limits.Depth
	for err == nil {
		t.Allow(w.settings.limits.RecordBytes)
		var kind xmltoken.Kind
		kind, err = t.Next()
		if kind == xmltoken.Start {
			err = visit(t)
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// walkSmall is walk for a part that has no cells. Its limits bound the time that it takes, and what visit keeps.
func (w *workbook) walkSmall(member *zip.File, visit elementVisitor) error {
	maxBytes := w.settings.limits.BlockBytes / reader.RecordsPerBlock
	maxElements := maxBytes / bytesPerElement
	cause := column.Refusef("its part %.100s has more than %d bytes or %d elements", member.Name, maxBytes, maxElements)
	tooLarge := options.MaxRecordBytes.Exceeded(cause)
	if member.UncompressedSize64 > uint64(maxBytes) {
		return tooLarge
	}
	elements := 0
	return w.walk(&w.buffers.tokens, member, func(t *xmltoken.Reader) error {
		elements++
		if elements > maxElements {
			return tooLarge
		}
		return visit(t)
	})
}

// attribute returns the value of one that the element which has just started has, or nothing.
func attribute(t *xmltoken.Reader, name string) string { return string(t.Attribute(name)) }
