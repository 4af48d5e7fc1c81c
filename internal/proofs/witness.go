package proofs

import (
	"cmp"
	"slices"
	"strings"

	"github.com/deontic/deontic/internal/domains"
	"github.com/deontic/deontic/internal/engine"
	"github.com/deontic/deontic/internal/solver"
	"github.com/deontic/deontic/internal/values"
)

// A builder turns a model into a request.
type builder struct {
	solver.Model
	// smuggle hides a path's other spelling in a folder that ".." leaves again.
	smuggle bool
	room    int // in items; a longer list would be past the limit on a request
}

// request returns the request that a model stands for, or nil if it is too large.
func (s *symbolic) request(m solver.Model, smuggle bool) *engine.Request {
	b := builder{m, smuggle, engine.MaxRequestBytes / 2}
	r := &engine.Request{ActionType: cmp.Or(s.actions[0], s.actions[1]).Name, AgentID: s.cast.stranger}
	if i, _ := m.Number(s.agent.v).Int64(); int(i) < len(s.cast.names) {
		r.AgentID = s.cast.names[i]
	} else if s.agent.spelling != nil {
		r.AgentID = m.Text(s.agent.spelling)
	}
	for side, action := range s.actions {
		if action == nil {
			continue
		}
		for _, f := range action.Fields {
			r.Proposition = b.appendMember(r.Proposition, s.inputs[inputKey{f.Name, false}], f, side)
		}
		for _, f := range action.Domain.Context {
			r.Context = b.appendMember(r.Context, s.inputs[inputKey{f.Name, true}], f, side)
		}
	}
	if b.room < 0 {
		return nil
	}
	return r
}

func (b *builder) appendMember(members []values.JSON, in *input, f *domains.Field, side int) []values.JSON {
	switch {
	case side == 1 && slices.ContainsFunc(members, func(j values.JSON) bool { return j.Key == f.Name }):
		return members
	case in == nil && f.Required():
		return append(members, plain(f.Type).Named(f.Name))
	case in == nil || !b.Satisfies(in.given):
		return members
	}
	// Where both sides accept it, the narrower type says what it is.
	v := in.values[side]
	if other := in.values[1-side]; other != nil && b.Satisfies(in.fits[1-side]) && (!b.Satisfies(in.fits[side]) || vague(v.t)) {
		v = other
	}
	if v.t.Class == values.Any {
		return append(members, b.anything(v).Named(f.Name))
	}
	return append(members, b.json(v).Named(f.Name))
}

func vague(t *values.Type) bool { return t.Class == values.Any || t.Item != nil && vague(t.Item) }

// plain returns a value of type t, for a field that nothing reads.
func plain(t *values.Type) values.JSON {
	j := values.JSON{Shape: t.Shape()}
	switch {
	case t.Class == values.Any:
		j.Shape = values.JSONObject
	case t.Class == values.Bool:
		j.Text = "false"
	case t.IsNumeric():
		j.Text = "0"
	case t.IsNamed():
		j.Text = t.Names[0]
	case t.IsText():
		j.Text = t.Form.Examples[0]
	}
	return j
}

func (b *builder) anything(v *value) values.JSON {
	if v.strings != nil {
		return b.json(v.strings)
	}
	return plain(v.t)
}

func (b *builder) json(v *value) values.JSON {
	j := values.JSON{Shape: v.t.Shape()}
	if v.t.IsText() {
		if j.Text = b.Text(v.v); b.smuggle && v.spelling != nil && v.t.Class == values.Path {
			hidden := b.Text(v.spelling)
			j.Text = "/" + hidden + strings.Repeat("/..", 1+strings.Count(hidden, "/")) + j.Text
		}
		return j
	}
	number := b.Number(v.v)
	n, small := number.Int64()
	switch {
	case v.t.IsNumeric():
		j.Text = number.String()
	case v.t.IsNamed():
		j.Text = v.t.Names[n]
	case v.t.Class == values.Bool:
		return values.BoolJSON(n == 1)
	case v.t.Class == values.Any && n == 1:
		return b.anything(v)
	case v.t.Class == values.List:
		if !small || n > int64(b.room) {
			b.room = -1
			return j
		}
		for i := 0; i < int(n) && b.room >= 0; i++ {
			if b.room--; len(v.items) == 0 {
				j.Items = append(j.Items, plain(v.t.Item))
			} else {
				j.Items = append(j.Items, b.json(v.items[min(i, len(v.items)-1)]))
			}
		}
	}
	return j
}
