package excelformat

import (
	"archive/zip"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/format/xmltoken"
	"github.com/alluvia-dev/alluvia/internal/format/ziparchive"
)

// This file accounts for a workbook's content that is in no cell.

// Where workbooks keep it, under the workbook's folder, as ziparchive.PartName has their names.
var (
	// textParts have comments, text boxes and the targets of links.
	textParts = []string{"comments", "drawings/drawing", "worksheets/_rels/"}
	// dataParts have pictures, embedded files, and the copies of data behind pivot tables.
	dataParts = []string{"media/", "embeddings/", "pivotcache/pivotcacherecords", "model/"}
)

const unreadParts = "parts of the workbook were not loaded"

// leaveAttachments puts such text into the margins, and names the other parts as unread.
func (w *workbook) leaveAttachments() {
	for _, member := range ziparchive.DataMembers(w.archive) {
		name := ziparchive.PartName(member.Name)
		isUnder := func(prefix string) bool { return strings.HasPrefix(name, w.folder+prefix) }
		switch {
		case slices.ContainsFunc(dataParts, isUnder):
			w.state.Unread.Add(unreadParts, member.Name)
		case slices.ContainsFunc(textParts, isUnder) && !w.state.Margins.Cut:
			// The cells are sound, so a part that cannot be read does not cost the file.
			if err := w.keepTexts(member); err != nil {
				w.state.Unread.Add(unreadParts, member.Name)
			}
		}
	}
}

func (w *workbook) keepTexts(member *zip.File) error {
	return w.walkSmall(member, func(t *xmltoken.Reader) (err error) {
		var text []byte
		switch {
		case w.state.Margins.Cut:
			return io.EOF
		case t.IsAt("commentList", "comment"):
			text, err = appendContent([]byte(attribute(t, "ref")+": "), t, true)
		case t.IsAt("txBody", "p"):
			text, err = appendContent(nil, t, true)
		case path.Base(attribute(t, "Type")) == "hyperlink":
			text = []byte(attribute(t, "Target"))
		}
		w.state.Margins.AddLine(text)
		return err
	})
}
