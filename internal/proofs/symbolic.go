package proofs

// A symbolic request has a variable for the agent and for each value, and a free
// truth value for whether each optional field is given.
//
// A list is a length and a few items. Each quantifier needs at most one item to
// show that it holds (or fails), so any real list can be cut down to as many items
// as there are quantifiers over it, and a longer length is met by repeating one.
// That fails for a quantifier whose body reads an outer item, and when there are
// more quantifiers than items are kept; such a quantifier is left free for lists
// longer than the kept items.
//
// Axioms hold of every real request. Wishes do not, but make a model easier to
// turn into one; they are added only to find a witness.

import (
	"slices"
	"strconv"

	"github.com/deontic/deontic/internal/domains"
	"github.com/deontic/deontic/internal/engine"
	"github.com/deontic/deontic/internal/solver"
	"github.com/deontic/deontic/internal/values"
)

// The bounds on a symbolic request.
const (
	maxItems = 24
	maxSize  = 2_000_000 // its tests and gates
)

// tooLarge is the panic that gives up a formula past maxSize.
type tooLarge struct{}

// A value is a symbolic value of some type.
type value struct {
	t    *values.Type
	name string
	// v is the text, the number, the place of a name, or the length of a list.
	v *solver.Var

	items   []*value
	used    []solver.Formula // by item: the list has it
	more    solver.Formula   // the list has items besides
	cramped bool             // it has fewer items than its quantifiers may need

	spelling *solver.Var // of a name, or of a text before it is normalised
	strings  *value      // the list of the strings inside a value of type any
}

// An input is one key of the proposition or the context.
type input struct {
	given solver.Formula
	// By side: nil where the key is not declared.
	fields [2]*domains.Field
	values [2]*value
	fits   [2]solver.Formula // what is given is of the field's type
}

type inputKey struct {
	name    string
	context bool
}

type symbolic struct {
	actions [2]*domains.Target // by side; Prove has only the first
	cast    *cast
	agent   *value

	inputs map[inputKey]*input
	needs  map[string]int // items, by the name of the list
	// readsStrings is the items that quantifiers over strings add to every list.
	readsStrings int

	axioms, wishes []solver.Formula
	fractions      []fraction
	size, charged  int // its tests and gates, and those that the budget has paid for
}

// newSymbolic makes a request with room for the quantifiers in conds.
func newSymbolic(actions [2]*domains.Target, c *cast, conds []*domains.Cond) *symbolic {
	s := &symbolic{actions: actions, cast: c, inputs: map[inputKey]*input{}}
	s.agent = &value{t: values.StringType, name: "agent_id", v: solver.Whole("agent", values.Between(0, len(c.names)))}
	counted := map[*domains.Alike]string{}
	for _, c := range conds {
		s.count(c, nil, counted)
	}
	return s
}

func (s *symbolic) grow(size int) {
	if s.size += size; s.size > maxSize {
		panic(tooLarge{})
	}
}

func (s *symbolic) count(c *domains.Cond, lists []string, counted map[*domains.Alike]string) {
	s.grow(1)
	if c.Op == domains.Some || c.Op == domains.All {
		name := "strings"
		if t := &c.Terms[0]; t.Origin == domains.FromItem {
			name = lists[t.Slot] + "[]"
		} else if t.Origin == domains.FromField {
			name = t.Field.Input()
		}
		if lists = append(slices.Clip(lists), name); counted[c.Alike] != name {
			counted[c.Alike] = name
			// One item may show that it is true, and another that it is not false.
			need := 1
			if mayBeUnknown(c.Args[0]) {
				need = 2
			}
			if s.needs == nil {
				s.needs = map[string]int{}
			}
			if s.needs[name] += need; name == "strings" {
				s.readsStrings += need
			}
		}
	}
	if slices.ContainsFunc(c.Terms, func(t domains.Term) bool { return t.Origin == domains.FromStrings }) {
		s.readsStrings = max(s.readsStrings, 1)
	}
	for _, arg := range c.Args {
		s.count(arg, lists, counted)
	}
}

func mayBeUnknown(c *domains.Cond) bool {
	optional := func(t domains.Term) bool { return t.Field != nil && t.Field.Optional }
	return c.Op == domains.IsRole || c.Op != domains.Has && slices.ContainsFunc(c.Terms, optional) || slices.ContainsFunc(c.Args, mayBeUnknown)
}

// newValue makes a value with spare items more than its quantifiers need.
func (s *symbolic) newValue(name string, t *values.Type, spare int) *value {
	s.grow(1)
	v := &value{t: t, name: name}
	switch t.Class {
	case values.Any:
		v.v = solver.Of(name+" is not null", values.BoolType) // only an item can be
	case values.List:
		need := s.needs[name] + s.readsStrings + spare
		v.v, v.cramped = solver.Whole("length("+name+")", solver.Natural), need > maxItems
		for i := range min(need, maxItems) {
			v.items, v.used = append(v.items, s.newValue(name+"[]", t.Item, spare)), append(v.used, exceeds(v.v, i))
		}
		v.more = exceeds(v.v, len(v.items))
	default:
		v.v = solver.Of(name, t)
	}
	return v
}

func exceeds(v *solver.Var, n int) solver.Formula {
	return solver.Not(solver.Below(v, values.Above(values.Int(int64(n)))))
}

func is(v *solver.Var, n int) solver.Formula { return solver.In(v, values.Between(n, n)) }

func (s *symbolic) input(f *domains.Field) *input {
	key := inputKey{f.Name, f.Context}
	if in := s.inputs[key]; in != nil {
		return in
	}
	in := &input{}
	s.inputs[key] = in
	for side, action := range s.actions {
		if action != nil && f.Context {
			in.fields[side] = action.Domain.ContextField(f.Name)
		} else if action != nil {
			in.fields[side] = action.Field(f.Name)
		}
	}
	a, b := in.fields[0], in.fields[1]
	onBoth := s.actions[0] != nil && s.actions[1] != nil
	shared := !onBoth || a != nil && b != nil && sameType(a.Type, b.Type) && sameValue(a.Default, b.Default)
	// Leaving out a field is like giving its default, except that strings does not see it.
	if !shared || f.Optional || !f.Required() && s.readsStrings > 0 || onBoth && a.Optional != b.Optional {
		in.given = solver.Flag(f.Input() + " is given")
	}
	for side, field := range in.fields {
		if field == nil {
			continue
		} else if side == 1 && shared && a != nil {
			in.values[1] = in.values[0]
			break
		}
		spare := 0
		if !shared || in.given != solver.True && field.Default.Present {
			spare = 2 + max(longestList(a), longestList(b))
		}
		if in.values[side] = s.newValue(f.Input(), field.Type, spare); field.Default.Present && in.given != solver.True {
			s.axioms = append(s.axioms, solver.Or(in.given, s.equals(in.values[side], field.Default)))
		}
	}
	if !shared && a != nil && b != nil {
		in.fits[0], in.fits[1] = s.link(in.given, in.values[0], in.values[1])
	}
	return in
}

func longestList(f *domains.Field) int {
	var longest func(v values.Value) int
	longest = func(v values.Value) int {
		n := len(v.Items)
		for _, item := range v.Items {
			n = max(n, longest(item))
		}
		return n
	}
	if f == nil {
		return 0
	}
	return longest(f.Default)
}

// equals is true if v is a constant, as far as the items that v keeps can tell.
func (s *symbolic) equals(v *value, constant values.Value) solver.Formula {
	s.grow(1)
	switch {
	case v == s.agent:
		if i, ok := s.cast.index[constant.Text]; ok {
			return is(v.v, i)
		}
		return solver.Is(s.text(v), constant.Text)
	case v.t.IsText():
		return solver.Is(v.v, constant.Text)
	case v.t.Class == values.Any:
		return is(v.v, 1)
	case v.t.Class != values.List:
		return solver.In(v.v, values.Point(constant.Num))
	}
	all := []solver.Formula{is(v.v, len(constant.Items))}
	for i := range min(len(v.items), len(constant.Items)) {
		all = append(all, s.equals(v.items[i], constant.Items[i]))
	}
	return solver.And(all...)
}

// text returns the variable for how a text, a name or the agent is spelt.
func (s *symbolic) text(v *value) *solver.Var {
	if v.t.IsText() && v != s.agent {
		return v.v
	} else if v.spelling != nil {
		return v.spelling
	}
	v.spelling = solver.Text(v.name, values.StringType.Form)
	names := v.t.Names
	if v == s.agent {
		names = s.cast.names
		s.axioms = append(s.axioms, solver.In(v.spelling.Length(), values.Between(1, engine.MaxID)))
	}
	s.grow(4 * len(names))
	for i, name := range names {
		s.axioms = append(s.axioms, solver.Iff(is(v.v, i), solver.Is(v.spelling, name)))
	}
	return v.spelling
}

// appendStrings adds to list the strings in v, which the request holds where given is true.
func (s *symbolic) appendStrings(list, v *value, given solver.Formula) {
	item := &value{t: values.StringType, name: v.name}
	switch {
	case v.t.Class == values.Any:
		if v.strings == nil {
			v.strings = s.newValue("strings in "+v.name, values.ListOf(values.StringType), 0)
		}
		s.appendStrings(list, v.strings, solver.And(given, is(v.v, 1)))
		return
	case v.t.Class == values.List:
		for i, item := range v.items {
			s.appendStrings(list, item, solver.And(given, v.used[i]))
		}
		list.more, list.cramped = solver.Or(list.more, solver.And(given, v.more)), list.cramped || v.cramped
		return
	case v.t.Class == values.String || v.t.IsNamed():
		item.v = s.text(v)
	case v.t.IsText():
		// Many spellings have one normal form, and strings sees the spelling.
		if v.spelling == nil {
			v.spelling = solver.Text(v.name+" as spelt", values.StringType.Form)
			s.wishes = append(s.wishes, solver.Equal(v.spelling, v.v))
		}
		item.v = v.spelling
	default:
		return
	}
	list.items, list.used = append(list.items, item), append(list.used, given)
}

// A cast numbers the agents and roles of one or two domains, each role followed
// by those below it, so that a role's members are a few intervals. A stranger
// has the number after the last.
type cast struct {
	names    []string
	index    map[string]int
	members  map[*domains.Subject]values.Ranges
	declared map[*domains.Domain]values.Ranges
	stranger string
}

func newCast(all ...*domains.Domain) *cast {
	c := &cast{index: map[string]int{}, members: map[*domains.Subject]values.Ranges{}, declared: map[*domains.Domain]values.Ranges{}}
	for _, d := range all {
		below := map[*domains.Subject][]*domains.Subject{}
		for _, s := range d.Subjects {
			var parent *domains.Subject
			if s.Parents != nil {
				parent = slices.MinFunc(s.Parents, func(a, b *domains.Subject) int { return int(a.Index - b.Index) })
			}
			below[parent] = append(below[parent], s)
		}
		var number func(parent *domains.Subject)
		number = func(parent *domains.Subject) {
			for _, s := range below[parent] {
				if _, ok := c.index[s.Name]; !ok {
					c.index[s.Name], c.names = len(c.names), append(c.names, s.Name)
				}
				number(s)
			}
		}
		number(nil)
	}
	extend := func(r values.Ranges, i int) values.Ranges {
		if last := len(r) - 1; last >= 0 && r[last].Contains(values.Int(int64(i-1))) {
			r[last].Hi = values.Between(i, i).Hi
			return r
		}
		return append(r, values.Between(i, i))
	}
	for _, d := range all {
		for i, name := range c.names {
			if s := d.Subject[name]; s != nil {
				c.declared[d] = extend(c.declared[d], i)
				for _, role := range s.Above {
					c.members[d.Subjects[role]] = extend(c.members[d.Subjects[role]], i)
				}
			}
		}
	}
	c.stranger = "stranger"
	for n := 2; slices.Contains(c.names, c.stranger); n++ {
		c.stranger = "stranger" + strconv.Itoa(n)
	}
	return c
}
