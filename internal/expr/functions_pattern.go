package expr

func patternFunctions() []function {
	return []function{
		{"like", "text STRING, pattern STRING, [escape STRING]", "The same as the operator LIKE.", "like('a.csv', '%.csv')", "true", bindLike},
		{"ilike", "text STRING, pattern STRING, [escape STRING]", "LIKE in any case.", "ilike('A.CSV', '_.csv')", "true", bindLike},
		{"rlike regexp regexp_like", "text STRING, regex STRING", "Whether some part matches.", "rlike('a12', '[0-9]+$')", "true", bindRlike},
		{
			"regexp_extract", "text STRING, regex STRING, [group INT]", "A group of the first match, by default the first. It is empty if nothing matches.",
			`regexp_extract('day=07', r'=(\d+)')`, "07", bindRegexpExtract,
		},
		{
			"regexp_extract_all", "text STRING, regex STRING, [group INT]", "That group of each match.",
			"regexp_extract_all('a1 b2', '([a-z])[0-9]')", "[a, b]", bindRegexpExtractAll,
		},
		{"regexp_substr", "text STRING, regex STRING", "The first match, or NULL.", "regexp_substr('a12', '[0-9]+')", "12", bindRegexpSubstr},
		{
			"regexp_replace", "text STRING, regex STRING, replacement STRING", "Replaces each match with a constant, in which `$1` is a group.",
			"regexp_replace('555-0199', '[^0-9]', '')", "5550199", bindRegexpReplace,
		},
		{
			"split", "text STRING, regex STRING, [limit INT]", "The parts between matches. A limit above 0 is the most parts.",
			"split('a,b;c', '[,;]')", "[a, b, c]", bindSplit,
		},
	}
}

// regex compiles the second argument.
func (c *call) regex() *regex { return compileRegex(c.written[1].at, c.constantText(1)) }

// group returns the third argument, which is the number of a group.
func (c *call) group(re *regex) int {
	group := 1
	if len(c.args) > 2 {
		given, hasValue := c.constant(2)
		if !hasValue {
			refuse(given.at, "NULL as a group", "")
		}
		group = int(given.ints[0])
	}
	if group < 0 || group > re.groups {
		refuse(c.at, "a group that the regular expression lacks", "group 0 is the whole match")
	}
	return group
}

func bindRlike(c *call) *node {
	x, re := c.args[0], c.regex()
	return c.eachInt(booleanType, []*node{x}, func(i int) (int64, state) {
		found, s := re.matches(x.texts[i])
		return bit(found), s
	})
}

func bindRegexpExtract(c *call) *node {
	re := c.regex()
	return c.extract(c.args[0], re, c.group(re))
}

func bindRegexpSubstr(c *call) *node { return c.nullIf(c.extract(c.args[0], c.regex(), 0), c.text("")) }

func (b *binder) extract(x *node, re *regex, group int) *node {
	return b.eachPart(stringType, []*node{x}, func(i int) (part string, s state) {
		s = re.each(x.texts[i], func(match []int) bool {
			part = groupText(x.texts[i], match, group)
			return false
		})
		return part, s
	})
}

func bindRegexpExtractAll(c *call) *node {
	x, re := c.args[0], c.regex()
	group := c.group(re)
	return c.eachList(stringType, []*node{x}, func(elem *vec, i int) state {
		return re.each(x.texts[i], func(match []int) bool {
			elem.pushText(groupText(x.texts[i], match, group))
			return true
		})
	})
}

// replacementPart is some text and then a group, or -1 for none.
type replacementPart struct {
	text  []byte
	group int
}

// parseReplacement follows Java: a backslash quotes a character, and $ takes as many digits as name a group.
func parseReplacement(at int, text string, groups int) []replacementPart {
	parts := []replacementPart{{group: -1}}
	for i := 0; i < len(text); i++ {
		last := &parts[len(parts)-1]
		hasNext := i+1 < len(text)
		switch {
		case text[i] == '\\' && hasNext:
			i++
			last.text = append(last.text, text[i])
		case text[i] == '$' && hasNext && isDigit(text[i+1]) && int(text[i+1]-'0') <= groups:
			last.group = 0
			for i+1 < len(text) && isDigit(text[i+1]) && last.group*10+int(text[i+1]-'0') <= groups {
				i++
				last.group = last.group*10 + int(text[i]-'0')
			}
			parts = append(parts, replacementPart{group: -1})
		case text[i] == '\\' || text[i] == '$':
			refuse(at, "this replacement", `$ goes before a group's number, and the character itself is '\\$'`)
		default:
			last.text = append(last.text, text[i])
		}
	}
	return parts
}

func bindRegexpReplace(c *call) *node {
	x, re := c.args[0], c.regex()
	parts := parseReplacement(c.written[2].at, c.constantText(2), re.groups)
	return c.eachText(stringType, []*node{x}, func(dst []byte, i int) ([]byte, state) {
		text := x.texts[i]
		start, done := len(dst), 0
		fits := true
		s := re.each(text, func(match []int) bool {
			dst = append(dst, text[done:match[0]]...)
			done = match[1]
			for k := 0; k < len(parts) && fits; k++ {
				dst = append(dst, parts[k].text...)
				if parts[k].group >= 0 {
					dst = append(dst, groupText(text, match, parts[k].group)...)
				}
				fits = mayGrow(text, len(dst)-start)
			}
			return fits
		})
		if !fits {
			return dst, tooLong
		}
		return append(dst, text[done:]...), s
	})
}

func bindSplit(c *call) *node {
	x, limit := c.args[0], c.optional(2, c.integer(intType, -1))
	if c.constantText(1) == "" {
		return c.splitCharacters(x, limit)
	}
	re := c.regex()
	return c.eachList(stringType, []*node{x, limit}, func(elem *vec, i int) state {
		text := x.texts[i]
		done, parts := 0, int64(1)
		s := re.each(text, func(match []int) bool {
			if parts == limit.ints[i] {
				return false
			}
			if match[1] > 0 { // An empty match at the start cuts nothing off.
				elem.pushText(text[done:match[0]])
				done = match[1]
				parts++
			}
			return true
		})
		elem.pushText(text[done:])
		return s
	})
}

func (b *binder) splitCharacters(x, limit *node) *node {
	return b.eachList(stringType, []*node{x, limit}, func(elem *vec, i int) state {
		rest := x.texts[i]
		for parts := int64(1); parts != limit.ints[i] && offsetOf(rest, 1) < len(rest); parts++ {
			first := offsetOf(rest, 1)
			elem.pushText(rest[:first])
			rest = rest[first:]
		}
		elem.pushText(rest)
		return present
	})
}
