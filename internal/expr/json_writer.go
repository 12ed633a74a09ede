package expr

import (
	"encoding/base64"
	"strconv"

	"github.com/alluvia-dev/alluvia/schema"
)

// jsonWriter writes values as to_json does.
type jsonWriter struct {
	session, utc       *zone
	instant, wallClock timePattern
}

func (w *jsonWriter) append(dst []byte, t *schema.Type, v *vec, i int) []byte {
	if v.states[i] != present {
		return append(dst, "null"...)
	}
	switch t.Kind {
	case schema.Float, schema.Double:
		return appendJSONFloating(dst, v.floats[i], t.Kind)
	case schema.Decimal:
		return appendJavaDecimal(dst, v.decimals[i], t.Scale)
	case schema.String:
		return appendJSONString(dst, v.texts[i])
	case schema.Binary:
		dst = base64.StdEncoding.AppendEncode(append(dst, '"'), bytesOf(v.texts[i]))
	case schema.Date:
		dst = appendDate(append(dst, '"'), v.ints[i])
	case schema.Timestamp:
		dst = w.instant.append(append(dst, '"'), new(w.session.moment(v.ints[i])))
	case schema.TimestampNTZ:
		dst = w.wallClock.append(append(dst, '"'), new(w.utc.moment(v.ints[i])))
	case schema.Struct:
		return append(w.appendFields(append(dst, '{'), t, v, i), '}')
	case schema.Array:
		return append(w.appendEntries(append(dst, '['), t, v, i), ']')
	case schema.Map:
		return append(w.appendEntries(append(dst, '{'), t, v, i), '}')
	default:
		return appendValue(dst, t, v, i, w.session)
	}
	return append(dst, '"')
}

func (w *jsonWriter) appendFields(dst []byte, t *schema.Type, v *vec, i int) []byte {
	start := len(dst)
	for k, field := range v.fields {
		if field.states[i] == present {
			dst = appendJSONString(appendIf(dst, len(dst) > start, ","), t.Fields[k].Name)
			dst = w.append(append(dst, ':'), &t.Fields[k].Type, field, i)
		}
	}
	return dst
}

func (w *jsonWriter) appendEntries(dst []byte, t *schema.Type, v *vec, i int) []byte {
	entries := v.spans[i]
	for entry := entries.from; entry < entries.to; entry++ {
		dst = appendIf(dst, entry > entries.from, ",")
		if t.Key != nil {
			needsQuotes := t.Key.Kind != schema.String
			dst = w.append(appendIf(dst, needsQuotes, `"`), t.Key, v.keys, entry)
			dst = append(appendIf(dst, needsQuotes, `"`), ':')
		}
		dst = w.append(dst, t.Elem, v.elem, entry)
	}
	return dst
}

// appendJavaDecimal gives a number below a millionth an exponent.
func appendJavaDecimal(dst []byte, value int128, scale int) []byte {
	var buffer [48]byte
	digits := value.abs().appendDecimal(buffer[:0], 0)
	exponent := len(digits) - 1 - scale
	if exponent >= -6 {
		return value.appendDecimal(dst, scale)
	}
	dst = value.appendDecimal(dst, len(digits)-1)
	return strconv.AppendInt(append(dst, 'E'), int64(exponent), 10)
}
