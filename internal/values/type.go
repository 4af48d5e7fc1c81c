package values

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Class is the family that a type belongs to.
type Class uint8

// The classes of types.
const (
	Any Class = iota
	Bool
	Whole
	Decimal
	Scale
	Kind
	String
	Path
	URL
	Email
	List
)

// A Type says which JSON values a field accepts.
type Type struct {
	Class  Class
	Name   string
	Names  []string            // the values of a scale or kind, in order
	Rank   map[string]int      // each value's place in Names
	Groups map[string]Interval // the places of the values in each group of a kind
	Form   *Form               // of the four classes of text
	Item   *Type               // of a list
}

// The built-in types.
var (
	AnyType    = &Type{Class: Any, Name: "any"}
	BoolType   = &Type{Class: Bool, Name: "bool"}
	IntType    = &Type{Class: Whole, Name: "int"}
	NumberType = &Type{Class: Decimal, Name: "number"}
	StringType = &Type{Class: String, Name: "string", Form: stringForm}
	PathType   = &Type{Class: Path, Name: "path", Form: pathForm}
	URLType    = &Type{Class: URL, Name: "url", Form: urlForm}
	EmailType  = &Type{Class: Email, Name: "email", Form: emailForm}

	Builtins = []*Type{AnyType, BoolType, IntType, NumberType, StringType, PathType, URLType, EmailType}
)

// ListOf returns the type of arrays of item.
func ListOf(item *Type) *Type { return &Type{Class: List, Name: "[" + item.Name + "]", Item: item} }

// IsNumeric reports whether t is int or number.
func (t *Type) IsNumeric() bool { return t.Class == Whole || t.Class == Decimal }

// IsNamed reports whether t is a scale or a kind.
func (t *Type) IsNamed() bool { return t.Class == Scale || t.Class == Kind }

// IsText reports whether t is string, path, url or email.
func (t *Type) IsText() bool { return t.Form != nil }

// Shape returns the JSON type of t's values, or null for any.
func (t *Type) Shape() Shape {
	switch {
	case t.Class == Any:
		return JSONNull
	case t.Class == Bool:
		return JSONBool
	case t.Class == List:
		return JSONArray
	case t.IsNumeric():
		return JSONNumber
	}
	return JSONString
}

// A Value is a normalised value of some type. The zero Value is an absent one.
type Value struct {
	Present bool
	Num     Number  // a number, a place in a scale or kind, or 1 for true
	Text    string  // text in normal form, or the name of a value of a scale or kind
	Items   []Value // of a list
}

// Length counts the items of a list, or the code points of a text.
func (v *Value) Length() int64 { return int64(len(v.Items) + utf8.RuneCountInString(v.Text)) }

// Read checks j against t and normalises it. The error completes a sentence
// that begins with the name of the field.
func (t *Type) Read(j JSON) (Value, error) {
	if t.Class == Any {
		return Value{Present: j.Shape != JSONNull}, nil
	}
	if j.Shape != t.Shape() {
		if t.Class == String || t.Class == Decimal || t.Class == Bool {
			return Value{}, fmt.Errorf("must be %s, not %s", t.Shape(), j.Shape)
		}
		return Value{}, fmt.Errorf("must be %s (%s), not %s", t.Shape(), t.Name, j.Shape)
	}
	v := Value{Present: true}
	var err error
	switch t.Class {
	case Bool:
		if j.Text == "true" {
			v.Num = Int(1)
		}
	case Whole, Decimal:
		if v.Num, err = ParseNumber(j.Text); err != nil {
			return Value{}, fmt.Errorf("is out of range: %w", err)
		}
		if t.Class == Whole && !v.Num.IsWhole() {
			return Value{}, fmt.Errorf("must be a whole number, not %s", Clip(j.Text))
		}
	case Scale, Kind:
		rank, ok := t.Rank[j.Text]
		if !ok {
			return Value{}, t.notAValue(j.Text)
		}
		v.Num, v.Text = Int(int64(rank)), j.Text
	case List:
		v.Items = make([]Value, len(j.Items))
		for i, item := range j.Items {
			if v.Items[i], err = t.Item.Read(item); err != nil {
				return Value{}, fmt.Errorf("item %d %w", i+1, err)
			}
		}
	default:
		if v.Text, err = t.Form.Normalise(j.Text); err != nil {
			return Value{}, fmt.Errorf("is not a valid %s: %s %w", t.Name, Quote(j.Text), err)
		}
	}
	return v, nil
}

func (t *Type) notAValue(name string) error {
	choices := Clip(strings.Join(t.Names[:min(len(t.Names), 100)], ", "))
	if _, ok := t.Groups[name]; ok {
		return fmt.Errorf("must be one of %s (%s), not the group %s", choices, t.Name, Quote(name))
	}
	return fmt.Errorf("must be one of %s (%s), not %s", choices, t.Name, Quote(name))
}

// Show writes v for a reader: text in quotes, names bare, long values clipped.
func (t *Type) Show(v Value) string {
	switch {
	case !v.Present:
		return "absent"
	case t.IsText():
		return Quote(v.Text)
	case t.IsNamed():
		return v.Text
	case t.IsNumeric():
		return Clip(v.Num.String())
	case t.Class == Bool:
		return fmt.Sprint(v.Num == Int(1))
	case t.Class == Any:
		return "present"
	}
	const shown = 5
	var items []string
	for _, item := range v.Items[:min(len(v.Items), shown)] {
		items = append(items, t.Item.Show(item))
	}
	if len(v.Items) > shown {
		items = append(items, fmt.Sprintf("and %d more", len(v.Items)-shown))
	}
	return "[" + strings.Join(items, ", ") + "]"
}
