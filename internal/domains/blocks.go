package domains

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/deontic/deontic/internal/datalog"
	"github.com/deontic/deontic/internal/syntax"
	"github.com/deontic/deontic/internal/values"
)

// The limits on a domain's datalog blocks.
const (
	maxClauses    = 100_000
	maxRules      = 2_000
	maxFacts      = 500_000
	maxFactsSteps = 5_000_000
)

// blocks is the text of the author's clauses.
type blocks struct {
	first  syntax.Span
	places []syntax.Span // of Domain.Clauses
	faulty bool
}

func (c *checker) readDatalog(decls []*syntax.Datalog, prefix string) *blocks {
	b, before := &blocks{}, len(*c.errs)
	var texts []syntax.Span
	for _, d := range slices.Backward(decls) {
		b.first, texts = d.Part(0, len("datalog")), append(slices.Clone(d.Clauses), texts...)
	}
	if len(texts) > maxClauses {
		c.errorf(texts[maxClauses], "the datalog blocks are past the limit of %d clauses", maxClauses)
		panic(exhausted{})
	}
	var clauses []datalog.Clause
	rules := 0
	for _, at := range texts {
		clause, declares, err := datalog.ParseClause(at.Text())
		if bad := (*datalog.Error)(nil); errors.As(err, &bad) {
			c.errorf(at.Part(bad.Start, bad.End), "%s", bad.Message)
			for word := range strings.FieldsFuncSeq(at.Text(), func(r rune) bool { return strings.ContainsRune("(),.! \t\r\n", r) }) {
				c.doubtful[word] = true
			}
			continue
		}
		if head := clause.Head; c.relations[head.Predicate] == nil {
			c.relations[head.Predicate] = &Relation{Name: head.Predicate, Predicate: prefix + head.Predicate, Arity: len(head.Args), At: nameIn(at, head.Predicate).Span}
		}
		if clause.Body != nil {
			if rules++; rules > maxRules {
				c.errorf(at, "the datalog blocks are past the limit of %d rules", maxRules)
				panic(exhausted{})
			}
		}
		if !declares {
			clauses, b.places = append(clauses, clause), append(b.places, at)
		}
	}
	for i, clause := range clauses {
		for _, a := range append([]datalog.Atom{clause.Head}, clause.Body...) {
			if !a.IsBuiltin() {
				c.relation(nameIn(b.places[i], a.Predicate), len(a.Args))
			}
		}
		c.Clauses = append(c.Clauses, clause.Prefixed(prefix))
	}
	if cycle := datalog.NegativeCycle(clauses); cycle != nil {
		e := c.errorf(b.places[cycle[0]], "%s depends on its own negation, so it has no one meaning; break the cycle", clauses[cycle[0]].Head.Predicate)
		for _, i := range cycle[1:] {
			e.Note(b.places[i], "the cycle goes on through %s", clauses[i].Head.Predicate)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.relations)) {
		c.Relations = append(c.Relations, c.relations[name])
	}
	b.faulty = len(*c.errs) > before || len(c.doubtful) > 0
	return b
}

// nameIn finds a predicate's name in the text of a clause, since Mangle keeps no positions.
func nameIn(clause syntax.Span, predicate string) syntax.Name {
	text := clause.Text()
	for from := 0; ; {
		i := strings.Index(text[from:], predicate)
		if i < 0 {
			return syntax.Name{Span: clause, Name: predicate}
		}
		start := from + i
		from = start + len(predicate)
		if (start == 0 || strings.ContainsRune(",-! \t\r\n", rune(text[start-1]))) && strings.HasPrefix(strings.TrimSpace(text[from:]), "(") {
			return syntax.Name{Span: clause.Part(start, from), Name: predicate}
		}
	}
}

func (c *checker) relation(name syntax.Name, arity int) *Relation {
	r := c.relations[name.Name]
	if r == nil {
		c.unknown("predicate", name, keysAnd(c.relations, "length"), "give it a fact or a rule in a datalog block")
	} else if r.Arity != arity {
		c.errorf(name.Span, "%s takes %d arguments, not %d", r.Name, r.Arity, arity).Note(r.At, "it is defined here")
		return nil
	}
	return r
}

func (c *checker) call(cond *Cond, e *syntax.Expr, s *scope) bool {
	cond.Op, cond.Relation = Related, c.relation(e.Name, len(e.Args))
	if cond.Relation == nil {
		return false
	}
	for _, arg := range e.Args {
		resolve := c.constant
		if c.reads(arg, s) {
			resolve = c.mustTerm
		}
		term, ok := resolve(arg, s)
		if !ok {
			return false
		} else if t := term.Type(); t.Class == values.List || t.Class == values.Any {
			c.errorf(arg.Span, `a predicate takes single values, and %s is of type %s; for a list, use "some" or "all"`, &term, t.Name)
			return false
		}
		cond.Terms = append(cond.Terms, term)
	}
	cond.Relation.uses = append(cond.Relation.uses, cond)
	return true
}

// runDatalog evaluates the blocks, and keeps the rows of the predicates that conditions call.
func (c *checker) runDatalog(b *blocks) {
	if b.faulty || len(c.Relations) == 0 {
		return
	}
	program, err := datalog.Compile(c.Clauses)
	if err == nil {
		c.Facts, err = program.Run(nil, nil, datalog.Limits{Facts: maxFacts, Steps: maxFactsSteps})
	}
	if errors.Is(err, datalog.ErrTooLarge) {
		c.errorf(b.first, "the datalog blocks are past the limit of %d facts and %d steps; narrow their rules", maxFacts, maxFactsSteps)
		return
	} else if err != nil {
		c.errorf(b.first, "the datalog blocks cannot be evaluated: %s (comparisons take whole numbers, and string tests strings)", values.Clip(err.Error()))
		return
	}
	for _, r := range c.Relations {
		if r.uses == nil {
			continue
		}
		r.Rows, r.keys = c.Facts.Rows(r.Predicate, r.Arity), map[string]struct{}{}
		for _, row := range r.Rows {
			var key []byte
			for _, constant := range row {
				if s, ok := datalog.StringOf(constant); ok {
					key = appendTextKey(key, s)
				} else if n, ok := datalog.IntOf(constant); ok {
					key = appendNumberKey(key, n)
				} else {
					key = append(key, '/') // no value is a name
				}
			}
			r.keys[string(key)] = struct{}{}
		}
		for column := range r.Arity {
			c.checkColumn(r, column, b)
		}
		r.uses = nil
	}
}

// checkColumn refuses a fact that no call could match: it would be a ban that never applies.
func (c *checker) checkColumn(r *Relation, column int, b *blocks) {
	var types []*values.Type
	for _, use := range r.uses {
		t := use.Terms[column].Type()
		if use.Terms[column].Origin == FromConstant && !t.IsNumeric() {
			t = values.StringType
		}
		if !slices.Contains(types, t) {
			types = append(types, t)
		}
	}
	checked := map[datalog.Term]bool{}
	for _, row := range r.Rows {
		constant := row[column]
		if checked[constant] || slices.ContainsFunc(types, func(t *values.Type) bool { _, ok := ValueOf(t, constant); return ok }) {
			continue
		}
		checked[constant] = true
		t, shown := types[0], datalog.Show(constant)
		cure := "; write a value of that type"
		if s, ok := datalog.StringOf(constant); !ok && !t.IsNumeric() {
			cure = "; agents, names and text reach a block as strings, in double quotes"
		} else if v, err := t.Read(values.StringJSON(s)); err == nil {
			cure = "; did you mean " + values.Quote(v.Text) + "?"
		} else if hint := syntax.Hint(s, slices.Values(t.Names)); hint != "" {
			cure = hint
		}
		c.errorf(c.origin(constant, r, b), "no %s can be %s, which %s has as argument %d%s", t.Name, values.Clip(shown), r.Name, column+1, cure).
			Note(r.uses[0].At, "the predicate is used here")
	}
}

// origin returns the place where a constant is written, in a clause of r if there is one.
func (c *checker) origin(constant datalog.Term, r *Relation, b *blocks) syntax.Span {
	at := r.At
	for i, clause := range c.Clauses {
		if slices.Contains(clause.Head.Args, constant) && (at == r.At || clause.Head.Predicate == r.Predicate) {
			at = b.places[i]
			if j := strings.Index(at.Text(), datalog.Show(constant)); j >= 0 {
				at = at.Part(j, j+len(datalog.Show(constant)))
			}
		}
	}
	return at
}
