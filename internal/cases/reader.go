// Package cases reads streams of requests, as check and test take them, and
// compares verdicts with what the cases expect.
package cases

// A stream is JSON Lines, but people also save one request over several lines.
// A line that leaves a bracket open, and ends where a printer would break it,
// takes in the following lines until the bracket closes or a line starts with
// "{". If the whole is not JSON, each of its lines is judged alone, so one broken
// line never costs another its verdict.

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/deontic/deontic/internal/engine"
	"github.com/deontic/deontic/internal/syntax"
	"github.com/deontic/deontic/internal/values"
)

// A Case is a request as it was read.
type Case struct {
	*engine.Request
	Line int
	Text []byte
}

// Read yields each request in r, and ends with an error only if r fails. It calls
// idle, if that is not nil, whenever it may have to wait for input.
func Read(r io.Reader, idle func()) iter.Seq2[Case, error] {
	return func(yield func(Case, error) bool) {
		in := bufio.NewReaderSize(syntax.Decode(waiter{r, idle}), 64<<10)
		var g gathering
		for number := 1; ; number++ {
			line, err := readLine(in)
			ready := g.add(line, number)
			if err != nil {
				ready = append(ready, g.flush()...)
			}
			for _, c := range ready {
				if !yield(c, nil) {
					return
				}
			}
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(Case{}, err)
				}
				return
			}
		}
	}
}

type waiter struct {
	io.Reader
	idle func()
}

func (w waiter) Read(p []byte) (int, error) {
	if w.idle != nil {
		w.idle()
	}
	return w.Reader.Read(p)
}

// readLine returns a line without its ending. Of one that is too long it keeps just enough to show that.
func readLine(in *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := in.ReadSlice('\n')
		if len(line) <= engine.MaxRequestBytes+len("\r\n") {
			line = append(line, part...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimPrefix(bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")), []byte("\ufeff")), err
		}
	}
}

// A gathering is the lines of a request that is not complete yet.
type gathering struct {
	text  []byte
	first int
	depth int
}

func (g *gathering) add(line []byte, number int) (ready []Case) {
	if g.text != nil && bytes.HasPrefix(line, []byte("{")) {
		ready = g.flush()
	}
	trimmed := bytes.TrimSpace(line)
	if g.text == nil {
		if len(trimmed) == 0 && len(line) <= engine.MaxRequestBytes {
			return ready
		}
		if len(trimmed) == 0 || !opens(trimmed[0]) || !opens(trimmed[len(trimmed)-1]) && trimmed[len(trimmed)-1] != ',' || nesting(line) <= 0 {
			return append(ready, parseLine(line, number))
		}
		g.first = number
	}
	if g.depth += nesting(line); len(g.text) <= engine.MaxRequestBytes {
		g.text = append(append(g.text, line...), '\n')
	}
	if g.depth <= 0 {
		ready = append(ready, g.flush()...)
	}
	return ready
}

func opens(c byte) bool { return c == '{' || c == '[' }

// nesting returns how many more brackets a line opens than it closes.
func nesting(line []byte) (depth int) {
	for i, quoted := 0, false; i < len(line); i++ {
		switch c := line[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && opens(c):
			depth++
		case !quoted && (c == '}' || c == ']'):
			depth--
		}
	}
	return depth
}

func (g *gathering) flush() (ready []Case) {
	whole := *g
	if *g = (gathering{}); whole.text == nil {
		return nil
	}
	lines := bytes.Split(whole.text, []byte("\n"))
	printed := len(bytes.TrimSpace(lines[0])) == 1 && (whole.depth <= 0 || len(lines) > 2 && bytes.HasPrefix(bytes.TrimSpace(lines[1]), []byte(`"`)))
	if printed || len(whole.text) > engine.MaxRequestBytes || jsontext.Value(whole.text).IsValid(jsontext.AllowDuplicateNames(true)) {
		return []Case{{ParseJSON(whole.text), whole.first, whole.text}}
	}
	for i, line := range lines {
		if len(bytes.TrimSpace(line)) > 0 {
			ready = append(ready, parseLine(line, whole.first+i))
		}
	}
	return ready
}

func parseLine(line []byte, number int) Case {
	if trimmed := bytes.TrimSpace(line); bytes.HasSuffix(trimmed, []byte(")")) && !opens(trimmed[0]) && trimmed[0] != '#' {
		return Case{ParseCall(string(line)), number, line}
	}
	return Case{ParseJSON(line), number, line}
}

// ParseCall reads a request of the form AGENT action(field: value, ...).
func ParseCall(text string) *engine.Request {
	if len(text) > engine.MaxRequestBytes {
		return &engine.Request{Err: engine.ErrTooLarge}
	}
	j, err := syntax.ParseCall(text)
	if err != nil {
		return &engine.Request{Err: err}
	}
	return engine.NewRequest(j)
}

// ParseJSON is engine.ParseRequest for a case, which may also say what is given.
func ParseJSON(data []byte) *engine.Request {
	if len(data) > engine.MaxRequestBytes {
		return &engine.Request{Err: engine.ErrTooLarge}
	}
	j, err := values.ParseJSON(data)
	if err != nil {
		return &engine.Request{Err: err}
	}
	if j.Shape == values.JSONObject {
		err = checkGiven(j.Member("given"))
		j.Items = slices.DeleteFunc(j.Items, func(member values.JSON) bool { return member.Key == "given" })
	}
	r := engine.NewRequest(j)
	if r.Err == nil {
		r.Err = err
	}
	return r
}

// checkGiven checks the form of what a case says about its session. No domain that loads can read it.
func checkGiven(given values.JSON) error {
	if given.Shape != values.JSONObject && given.Shape != values.JSONNull {
		return fmt.Errorf("given must be an object, not %s", given.Shape)
	}
	notBool := func(j values.JSON) bool { return j.Shape != values.JSONBool }
	for _, m := range given.Items {
		switch {
		case m.Key == "at" && m.Shape == values.JSONNumber:
		case m.Key == "outcome" && m.Shape == values.JSONString && slices.Contains([]string{"success", "failure", "none"}, m.Text):
		case m.Key == "approved" && m.Shape == values.JSONObject && !slices.ContainsFunc(m.Items, notBool):
		default:
			return fmt.Errorf(`given has a bad %s; it takes at (seconds), outcome ("success", "failure" or "none") and approved (true or false for each role)`, values.Quote(m.Key))
		}
	}
	return nil
}
