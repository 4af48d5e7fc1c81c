package syntax

// The parser is recursive descent. No word is reserved: a keyword counts only
// where the grammar expects it, with two tokens of look-ahead where a name could
// stand there too.
//
// So that one slip gives one error, a misspelt keyword is reported and then taken
// as meant. Any other error abandons the declaration or norm, skips to the next
// line that starts one, and notes the names on the way as doubtful.

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deontic/deontic/internal/values"
)

// MaxNesting is the limit on nested conditions, groups, lists and types.
const MaxNesting = 100

var (
	declWords   = []string{"scale", "kind", "role", "agent", "activity", "action", "context", "define", "datalog", "axiom", "strict", "code", "invariant"}
	clauseWords = []string{"when", "unless", "overrides", "means", "source", "after", "per", "before", "within", "otherwise"}
)

type parser struct {
	scanner
	token token
	last  Span // of the token before
	depth int
	file  *File
	errs  *Errors
}

// abandon is the panic that gives up one declaration.
type abandon struct{}

// Parse returns as much of the tree as it can, and adds what is wrong to errs.
func Parse(source *Source, errs *Errors) *File {
	p := newParser(source, errs)
	if at := firstNonText(source.Text); at >= 0 {
		errs.Add(Span{source, int32(at), int32(at + 1)}, "the file is not UTF-8 text; save it as UTF-8")
		return p.file
	}
	p.try(func() {
		if p.slip("domain"); !p.accept("domain") {
			p.fail(p.token.Span, `a domain file starts with "domain" and a name, not with %s`, p.token)
		}
		p.file.Domain = p.name("the domain's name")
	})
	for stray := false; p.token.kind != tokenEnd && !errs.Full(); {
		if !p.atNorm() && !p.token.is("}") {
			p.try(func() { p.file.Decls = append(p.file.Decls, p.decl()) })
			continue
		}
		// After an error these are most likely the rest of a broken code.
		if !stray && len(p.file.Doubtful) == 0 {
			errs.Add(p.token.Span, `%s stands outside any code; a norm goes inside "code Name { ... }"`, p.token)
		}
		stray = true
		p.skip(p.token.Start)
	}
	return p.file
}

func newParser(source *Source, errs *Errors) *parser {
	p := &parser{scanner: scanner{source: source}, errs: errs, file: &File{Source: source, Doubtful: map[string]bool{}}}
	p.advance()
	return p
}

func firstNonText(text string) int {
	for i, r := range text {
		if r == 0 || r == utf8.RuneError && !strings.HasPrefix(text[i:], "\ufffd") {
			return i
		}
	}
	return -1
}

func (p *parser) advance() token {
	t := p.token
	p.last, p.token = t.Span, p.next(&p.file.Comments)
	return t
}

func (p *parser) peek(n int) token {
	ahead, t := p.scanner, p.token
	for range n {
		t = ahead.next(nil)
	}
	return t
}

func (p *parser) accept(text string) bool {
	ok := p.token.is(text)
	if ok {
		p.advance()
	}
	return ok
}

func (p *parser) fail(at Span, format string, args ...any) {
	p.errs.Add(at, format, args...)
	panic(abandon{})
}

func (p *parser) expected(what string) {
	switch {
	case p.token.kind == tokenBad:
		p.fail(p.token.Span, "%s", p.token.text)
	case p.last.Source != nil && (p.token.kind == tokenEnd || p.token.newLine && p.atStart()):
		p.fail(p.last, "expected %s after %s", what, values.Quote(p.last.Text()))
	}
	p.fail(p.token.Span, "expected %s, found %s", what, p.token)
}

func (p *parser) expect(text string) {
	if p.slip(text); !p.accept(text) {
		p.expected(values.Quote(text))
	}
}

// slip reports a word that is a misspelling of one of words, and mends it.
func (p *parser) slip(words ...string) {
	if p.token.kind == tokenWord && !slices.Contains(words, p.token.text) && !p.atStart() {
		if meant := Closest(p.token.text, slices.Values(words)); meant != "" && IsPlain(meant) {
			p.errs.Add(p.token.Span, "unknown word %s; did you mean %q?", p.token, meant)
			p.token.text = meant
		}
	}
}

func (p *parser) name(what string) Name {
	if !p.token.isName() || p.token.newLine && p.atNorm() {
		p.expected(what)
	}
	t := p.advance()
	return Name{t.Span, t.text, t.kind == tokenQuoted}
}

func (p *parser) names(what string) []Name {
	names := []Name{p.name(what)}
	for p.accept(",") {
		names = append(names, p.name(what))
	}
	return names
}

// list parses items up to a closing bracket, before which a comma may trail.
func (p *parser) list(closing string, item func()) {
	defer p.nest()()
	for !p.accept(closing) {
		if item(); !p.accept(",") && !p.token.is(closing) {
			p.expected(`"," or "` + closing + `"`)
		}
	}
}

func (p *parser) nest() (leave func()) {
	if p.depth >= MaxNesting {
		p.fail(p.token.Span, "this is nested past the limit of %d levels; name a part with define", MaxNesting)
	}
	p.depth++
	return func() { p.depth-- }
}

func (p *parser) try(parse func()) {
	start := p.token.Start
	defer func() {
		if r := recover(); r == (abandon{}) {
			p.skip(start)
		} else if r != nil {
			panic(r)
		}
	}()
	parse()
}

// skip moves past start to the next declaration, norm or closing brace.
func (p *parser) skip(start int32) {
	open := 0
	note := func(t token) {
		switch {
		case t.isName():
			p.file.Doubtful[t.text] = true
		case t.is("{"):
			open++
		case t.is("}"):
			open--
		}
	}
	for again := (scanner{p.source, int(start)}); again.at < int(p.last.End); {
		note(again.next(nil))
	}
	for p.token.kind != tokenEnd {
		resume := p.atNorm() || p.token.newLine && p.atStart() || p.token.is("}") && open <= 0
		if resume && (p.token.Start > start || p.file.Domain.Source == nil && len(p.file.Doubtful) == 0 && p.atDecl()) {
			break
		}
		note(p.advance())
	}
	p.file.Doubtful[""] = true
}

func (p *parser) atNorm() bool { return p.token.is("norm") && p.peek(1).isName() && p.peek(2).is(":") }

func (p *parser) atStart() bool {
	return p.atNorm() || p.token.is("norm") && p.token.newLine || p.atDecl()
}

// atDecl tells a declaration from a line of a condition that starts with agent or context.
func (p *parser) atDecl() bool {
	if p.token.kind != tokenWord || !slices.Contains(declWords, p.token.text) {
		return false
	}
	next := p.peek(1)
	return next.isName() && (next.kind != tokenWord || !slices.Contains(testWords, next.text)) || p.token.is("datalog") && next.is("{")
}

// atEnd checks that nothing more of a declaration or norm follows on its line.
func (p *parser) atEnd(continuations ...string) {
	if t := p.token; t.kind == tokenBad || !t.newLine && t.kind != tokenEnd && !t.is("}") && !p.atStart() && !t.is("norm") {
		if t.is(",") || t.is(".") || len(continuations) == 0 {
			p.expected("the next declaration")
		}
		p.expected(`"` + strings.Join(continuations, `", "`) + `" or the next declaration`)
	}
}
