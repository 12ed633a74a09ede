package ziparchive

import (
	"fmt"
	"io"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/alluvia-dev/alluvia/internal/format/content"
	"github.com/alluvia-dev/alluvia/internal/format/reader"
)

// This file has the rule for which members of an archive are loaded, whatever its kind.

// Member is a file in an archive that has data.
type Member struct {
	Name string
	// Open works only until the next member comes.
	Open func() (io.Reader, error)
}

// Members yields an archive's members in order. An error ends it.
type Members = iter.Seq2[Member, error]

// readMembers loads an archive. Beside members that have the format's extension, one with another,
// such as README.txt, is only named. ahead lists the same members again, for when that has to be found out.
// So does again, whose members must be readable while one of the first is being unpacked.
func (r *archiveReader) readMembers(members, ahead, again Members, b reader.Builder, s *reader.State) error {
	allHaveCommas := true
	var hasOurs, hasLookedAhead bool
	second := secondPass{members: again}
	defer second.close()
	index := -1
	for member, err := range members {
		if err != nil {
			return err
		}
		index++
		hasOurs = hasOurs || r.hasOurExtension(member)
		isOther := namesAKind(member) && !r.hasOurExtension(member)
		if isOther && !hasOurs && !hasLookedAhead {
			hasLookedAhead = true
			if hasOurs, err = r.anyHasOurExtension(ahead); err != nil {
				return err
			}
		}
		if isOther && hasOurs {
			s.Unread.Add("members of another kind were not loaded", member.Name)
			continue
		}
		if err := r.readMember(member, &memberHead{pass: &second, index: index}, b, s); err != nil {
			return fmt.Errorf("member %q: %w", member.Name, err)
		}
		allHaveCommas = allHaveCommas && s.Commas
	}
	s.Commas = allHaveCommas
	return nil
}

func (r *archiveReader) readMember(member Member, head io.Reader, b reader.Builder, s *reader.State) error {
	body, err := member.Open()
	if err != nil {
		return err
	}
	s.Member = member.Name
	if _, err := r.text.Read(reader.Input{Name: member.Name, Body: body, Head: head}, b, s); err != nil {
		return err
	}
	// A member's checksum is checked only at its end.
	_, err = io.Copy(io.Discard, body)
	return err
}

func (r *archiveReader) anyHasOurExtension(members Members) (bool, error) {
	for member, err := range members {
		if err != nil || r.hasOurExtension(member) {
			return err == nil, err
		}
	}
	return false, nil
}

func (r *archiveReader) hasOurExtension(m Member) bool {
	ext, _ := content.Extension(m.Name)
	return slices.Contains(r.extensions, ext)
}

// namesAKind reports whether a member's name says what it is.
func namesAKind(m Member) bool {
	ext, compressed := content.Extension(m.Name)
	return ext != "" || !compressed && isNotice(m.Name)
}

func isNotice(name string) bool {
	return slices.Contains([]string{"README", "LICENSE", "NOTICE", "MANIFEST"}, strings.ToUpper(path.Base(name)))
}
