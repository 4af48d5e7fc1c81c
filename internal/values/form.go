package values

import (
	"errors"
	"path"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A Form is the normal form of one class of text.
type Form struct {
	// Normalise returns the normal form of text, or says why it has none.
	Normalise func(text string) (string, error)
	// Language matches every text in normal form, and is nil if that is all text.
	// It may match a few more, so the solver checks what it finds with Holds.
	Language func() *Pattern
	// Examples are plain values, for witnesses.
	Examples []string
}

// Holds reports whether text is in normal form.
func (f *Form) Holds(text string) bool {
	normal, err := f.Normalise(text)
	return err == nil && normal == text
}

var (
	stringForm = &Form{
		Normalise: func(text string) (string, error) { return text, nil },
		Examples:  []string{"a", "b", "c"},
	}
	pathForm = &Form{
		Normalise: normalPath,
		Language:  language(`/|(?:/(?:[^/.\x00]|\.[^/.\x00]|\.\.[^/\x00])[^/\x00]*)+`),
		Examples:  []string{"/a", "/b", "/c"},
	}
	urlForm = &Form{
		Normalise: normalURL,
		Language:  language(urlExpr),
		Examples:  []string{"https://a.example/", "https://b.example/", "https://c.example/"},
	}
	emailForm = &Form{
		Normalise: normalEmail,
		Language:  language(localExpr + `(?:\.` + localExpr + `)*@` + nameExpr),
		Examples:  []string{"a@a.example", "b@b.example", "c@c.example"},
	}
)

// language compiles expr when it is first needed, so that start-up does not pay for it.
func language(expr string) func() *Pattern {
	return sync.OnceValue(func() *Pattern {
		p, err := Matches(`\A(?:` + expr + `)\z`)
		if err != nil {
			panic(err)
		}
		return p
	})
}

func normalPath(text string) (string, error) {
	switch {
	case isPlainPath(text):
		return text, nil
	case !strings.HasPrefix(text, "/"):
		return "", errors.New("is not absolute; start it with /")
	case strings.Contains(text, "\x00"):
		return "", errors.New("holds a NUL")
	}
	return path.Clean(text), nil
}

// localSigns omits % and !, with which some mail servers route to another host.
const (
	localSigns = "#$&'*+/=?^_`{|}~-"
	localExpr  = `[a-z0-9\x{a1}-\x{10ffff}` + localSigns + `]+`
)

func normalEmail(text string) (string, error) {
	if isPlainEmail(text) {
		return text, nil
	}
	return respellEmail(text)
}

// isPlainEmail is a quick test that passes most addresses in normal form, and no others.
func isPlainEmail(text string) bool {
	at := plainHost(text) // a usual mailbox is spelt like a host
	return at > 0 && at+1 < len(text) && text[at] == '@' && plainHost(text[at+1:]) == len(text)-at-1
}

func respellEmail(text string) (string, error) {
	local, domain, ok := strings.Cut(text, "@")
	odd := func(r rune) bool {
		if r < utf8.RuneSelf {
			return !isAlphanumeric(byte(r)) && !strings.ContainsRune(localSigns, r)
		}
		// A letter such as the Kelvin sign would turn into another mailbox's ASCII name.
		return unicode.ToLower(r) < utf8.RuneSelf || !unicode.In(r, unicode.L, unicode.M, unicode.N)
	}
	for word := range strings.SplitSeq(local, ".") {
		ok = ok && word != "" && !strings.ContainsFunc(word, odd)
	}
	// Some mail libraries decode "=?...?=", which can hide a second address.
	if !ok || strings.ContainsAny(domain, "@[") || strings.Contains(local, "=?") {
		return "", errors.New("is not exactly one bare address, such as name@a.example")
	}
	host, err := normalHost(domain)
	return strings.ToLower(local) + "@" + host, err
}

func isAlphanumeric(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }
