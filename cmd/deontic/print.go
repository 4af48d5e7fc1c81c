package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/deontic/deontic/internal/conflicts"
	"github.com/deontic/deontic/internal/engine"
	"github.com/deontic/deontic/internal/values"
)

// A printer writes to standard output. Its Writer keeps the first error for the last Flush.
type printer struct {
	*bufio.Writer
	colour bool
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" }

func wantsColour(f *os.File) bool { return isTerminal(f) && os.Getenv("NO_COLOR") == "" }

// A style is the parameters of an ANSI colour sequence.
type style string

const (
	green  style = "1;32"
	red    style = "1;31"
	yellow style = "1;33"
	faint  style = "2"
)

var styleOfStatus = [...]style{exitOK: green, exitRefused: red, exitUndecided: yellow}

// painted is text that is safe to print as it is.
type painted string

func (p *printer) paint(s style, text string) painted {
	if text = values.Printable(text); p.colour && text != "" {
		text = "\x1b[" + string(s) + "m" + text + "\x1b[0m"
	}
	return painted(text)
}

// line prints one line. No string among args can steer the terminal or add a line.
func (p *printer) line(format string, args ...any) {
	for i, arg := range args {
		if s, ok := arg.(string); ok {
			args[i] = values.Printable(s)
		}
	}
	fmt.Fprintln(p, strings.TrimRight(fmt.Sprintf(format, args...), " "))
}

func printableLines(text string) string {
	lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(text, "\t", "  ")), "\n")
	for i, line := range lines {
		lines[i] = values.Printable(line)
	}
	return strings.Join(lines, "\n")
}

// writeJSON prints one line. Its only errors are the printer's, which the last Flush reports.
func writeJSON[T any](p *printer, value T) {
	data, _ := json.Marshal(value, jsontext.AllowInvalidUTF8(true))
	// JSON lets some control characters and line separators stand. Their escapes mean the same.
	if slices.ContainsFunc(data, func(c byte) bool { return c > '~' }) {
		data = []byte(values.Printable(string(data)))
	}
	_, _ = p.Write(append(data, '\n'))
}

func statusOf(decision conflicts.Decision) int {
	switch decision {
	case conflicts.Permitted:
		return exitOK
	case conflicts.Forbidden:
		return exitRefused
	default:
		return exitUndecided
	}
}

func (p *printer) verdict(r engine.Report, place string) {
	who := strings.TrimSpace(r.AgentID + " " + r.ActionType)
	if who != "" {
		who += "  "
	}
	p.line("%s  %s  %s%s", p.paint(styleOfStatus[statusOf(r.Decision)], string(r.Decision)), r.Reason, who, p.paint(faint, place))
	for _, sentence := range r.Chain {
		p.line("  %s", sentence)
	}
	if len(r.NormsApplied) > 0 {
		p.line("  %s", p.paint(faint, "norms: "+strings.Join(r.NormsApplied, ", ")))
	}
	if r.Proof != nil {
		p.line("")
		p.proof(r.Proof, "  ", "  ")
	}
}

func (p *printer) proof(node *engine.Proof, first, rest string) {
	value := painted("")
	if node.Value != "" {
		value = p.paint(map[string]style{"true": green, "false": red, "unknown": yellow}[node.Value], "["+node.Value+"]") + " "
	}
	p.line("%s%s%s  %s", first, value, node.Claim, p.paint(faint, node.Source))
	for i, child := range node.Because {
		if i < len(node.Because)-1 {
			p.proof(child, rest+"├─ ", rest+"│  ")
		} else {
			p.proof(child, rest+"└─ ", rest+"   ")
		}
	}
}
