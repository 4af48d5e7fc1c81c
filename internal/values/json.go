package values

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the limit on nested arrays and objects, the outermost included.
const MaxDepth = 32

// ErrTooDeep is the refusal of JSON nested past MaxDepth.
var ErrTooDeep = fmt.Errorf("it is nested past the limit of %d levels", MaxDepth)

// A Shape is one of JSON's six types.
type Shape uint8

// The shapes of JSON.
const (
	JSONNull Shape = iota
	JSONBool
	JSONNumber
	JSONString
	JSONArray
	JSONObject
)

func (s Shape) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "an array", "an object"}[s]
}

// JSON is a JSON value with its numbers as they were written. The zero JSON is null.
type JSON struct {
	Shape Shape
	Key   string // its name, if it is a member of an object
	Text  string // a string's content, a number's digits, "true" or "false"
	Items []JSON // an array's items or an object's members
}

// StringJSON returns the JSON string s.
func StringJSON(s string) JSON { return JSON{Shape: JSONString, Text: s} }

// BoolJSON returns true or false as JSON.
func BoolJSON(b bool) JSON { return JSON{Shape: JSONBool, Text: strconv.FormatBool(b)} }

// IntJSON returns the JSON number n.
func IntJSON(n int64) JSON { return JSON{Shape: JSONNumber, Text: strconv.FormatInt(n, 10)} }

// Named returns j as the member key of an object.
func (j JSON) Named(key string) JSON {
	j.Key = key
	return j
}

// Member returns the member of an object with that key, or null.
func (j JSON) Member(key string) JSON {
	for _, member := range j.Items {
		if member.Key == key {
			return member
		}
	}
	return JSON{}
}

// A decoder that has read more than maxPooled bytes is dropped, with all that it holds.
const maxPooled = 4 << 10

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// ParseJSON reads exactly one value. It refuses duplicate keys, text that is not
// Unicode, and nesting or numbers past the limits.
func ParseJSON(data []byte) (JSON, error) {
	dec := decoders.Get().(*jsontext.Decoder)
	if dec.Reset(bytes.NewBuffer(data)); len(data) <= maxPooled {
		defer decoders.Put(dec)
	}
	j, err := readJSON(dec, 1)
	if err != nil {
		return JSON{}, plainError(err)
	}
	if rest := bytes.TrimLeft(data[dec.InputOffset():], " \t\r\n"); len(rest) > 0 {
		return JSON{}, fmt.Errorf("text follows the JSON value, at byte %d", len(data)-len(rest)+1)
	}
	return j, nil
}

func readJSON(dec *jsontext.Decoder, depth int) (JSON, error) {
	token, err := dec.ReadToken()
	if err != nil {
		return JSON{}, err
	}
	switch token.Kind() {
	case 'n':
		return JSON{}, nil
	case 't', 'f':
		return BoolJSON(token.Bool()), nil
	case '"':
		return StringJSON(token.String()), nil
	case '0':
		text := token.String()
		return JSON{Shape: JSONNumber, Text: text}, checkNumber(text)
	}
	if depth > MaxDepth {
		return JSON{}, ErrTooDeep
	}
	j := JSON{Shape: JSONArray}
	if token.Kind() == '{' {
		j.Shape = JSONObject
	}
	for next := dec.PeekKind(); next != '}' && next != ']'; next = dec.PeekKind() {
		var key string
		if j.Shape == JSONObject {
			name, err := dec.ReadToken()
			if err != nil {
				return JSON{}, err
			}
			key = name.String()
		}
		item, err := readJSON(dec, depth+1)
		if err != nil {
			return JSON{}, err
		}
		if j.Items == nil {
			j.Items = make([]JSON, 0, 4)
		}
		j.Items = append(j.Items, item.Named(key))
	}
	_, err = dec.ReadToken()
	return j, err
}

func plainError(err error) error {
	var syntax *jsontext.SyntacticError
	switch {
	case errors.Is(err, io.EOF):
		return errors.New("it is empty")
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too soon; close every string, bracket and brace")
	case !errors.As(err, &syntax):
		return err
	case errors.Is(err, jsontext.ErrDuplicateName):
		return fmt.Errorf("it has the duplicate key %s; give each key once", Quote(syntax.JSONPointer.LastToken()))
	}
	return fmt.Errorf("it is not valid JSON at byte %d: %w", syntax.ByteOffset+1, syntax.Err)
}

// MarshalJSON writes j with its members in their order and its numbers as written.
func (j JSON) MarshalJSON() ([]byte, error) { return j.appendTo(nil), nil }

func (j JSON) String() string { return string(j.appendTo(nil)) }

func (j JSON) appendTo(b []byte) []byte {
	switch j.Shape {
	case JSONNull:
		return append(b, "null"...)
	case JSONBool, JSONNumber:
		return append(b, j.Text...)
	case JSONString:
		return AppendQuoted(b, j.Text)
	}
	brackets := "[]"
	if j.Shape == JSONObject {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, item := range j.Items {
		if i > 0 {
			b = append(b, ", "...)
		}
		if j.Shape == JSONObject {
			b = append(AppendQuoted(b, item.Key), ": "...)
		}
		b = item.appendTo(b)
	}
	return append(b, brackets[1])
}

// AppendQuoted appends s as a JSON string.
func AppendQuoted(b []byte, s string) []byte {
	if needsNoEscape(s) {
		return append(append(append(b, '"'), s...), '"')
	}
	// The library would take b to the heap. It fails only on bad UTF-8, which it replaces.
	quoted, _ := jsontext.AppendQuote(make([]byte, 0, len(s)+len(s)/8+8), s)
	return append(b, quoted...)
}

// AppendStrings appends every string value in j, at any depth.
func (j JSON) AppendStrings(list []Value) []Value {
	if j.Shape == JSONString {
		return append(list, Value{Present: true, Text: j.Text})
	}
	for _, item := range j.Items {
		list = item.AppendStrings(list)
	}
	return list
}

// Clip shortens text that is too long to quote in a sentence.
func Clip(s string) string {
	const limit = 200
	if len(s) <= limit {
		return s
	}
	end := limit
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + "…"
}

// Quote returns outside text in quotes, clipped, and safe to print.
func Quote(s string) string { return strconv.Quote(Clip(s)) }

// Printable escapes whatever in s could steer a terminal or pass for another line.
func Printable(s string) string {
	unsafe := func(r rune) bool {
		if ' ' <= r && r <= '~' {
			return false
		}
		return unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp) || r == utf8.RuneError
	}
	plain := 0
	for plain < len(s) && ' ' <= s[plain] && s[plain] <= '~' {
		plain++
	}
	if !strings.ContainsFunc(s[plain:], unsafe) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if unsafe(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
