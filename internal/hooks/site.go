package hooks

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/deontic/deontic/internal/domains"
	"github.com/deontic/deontic/internal/engine"
	"github.com/deontic/deontic/internal/gate"
	"github.com/deontic/deontic/internal/ledger"
	"github.com/deontic/deontic/internal/shell"
	"github.com/deontic/deontic/internal/values"
)

const (
	defaultDomain = "coding"
	rulesFolder   = ".deontic"
)

// A Site is where an agent works, and where the guard's own files are.
type Site struct {
	Agent     string
	Workspace string
	Rules     []string // the domains, and other files that decide what the hook does
	State     []string // the state folder, and keys
}

// Domains returns the domains to load: those named, or else coding. Coding brings the project's own rules with it.
func Domains(named []string, workspace string) []string {
	if named == nil {
		named = []string{defaultDomain}
	}
	if !slices.Contains(named, defaultDomain) {
		return named
	}
	named = slices.Clone(named)
	for _, dir := range upToRepository(workspace) {
		folder := filepath.Join(dir, rulesFolder)
		if _, err := os.Lstat(folder); errors.Is(err, os.ErrNotExist) {
			continue
		} else if files, err := domains.Find(folder, ".deon"); err != nil || files != nil { // loading will report the error
			named = append(named, folder)
		}
	}
	return named
}

// upToRepository returns dir and, if it lies in a git repository, the folders above it in that.
func upToRepository(dir string) []string {
	for dirs := []string{dir}; ; {
		last := dirs[len(dirs)-1]
		if _, err := os.Lstat(filepath.Join(last, ".git")); err == nil {
			return dirs
		} else if filepath.Dir(last) == last {
			return dirs[:1]
		}
		dirs = append(dirs, filepath.Dir(last))
	}
}

// FirstDir returns the working directory of the first call of e's session, since that of later ones may follow the agent's cd.
func FirstDir(state string, e *Event) (string, error) {
	dir, err := filepath.Abs(e.Dir)
	if err != nil || e.Session == "" {
		return dir, err
	}
	file := filepath.Join(state, "workspaces", ledger.Digest([]byte(e.Session))[:32])
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return "", err
	}
	err = lockedfile.Transform(file, func(first []byte) ([]byte, error) {
		if len(first) > 0 {
			dir = string(first)
		}
		return []byte(dir), nil
	})
	return dir, err
}

// A Call is a call for the gate. It has no requests if the tool has no effect.
type Call struct {
	gate.Call
	// Sources are, by request, the parts of the input that they come from.
	Sources []string
}

// Translate returns the call that e asks for.
func (s *Site) Translate(e *Event) Call {
	c := Call{Call: gate.Call{Input: e.Input, Ref: e.ref(), Detail: []values.JSON{ledger.Text("host", e.host.Name), ledger.Text("tool", values.Clip(e.Tool))}}}
	if e.subagent != "" {
		c.Detail = append(c.Detail, ledger.Text("subagent", values.Clip(e.subagent)))
	}
	add := func(r *engine.Request, act shell.Act) {
		// Without a session its history is unknown, so whatever depends on that is refused.
		if e.Session != "" {
			r.Context = append(r.Context, ledger.Text("session_id", e.Session))
		}
		c.Requests, c.Sources = append(c.Requests, r), append(c.Sources, act.Source)
		c.Looped, c.Unproved = append(c.Looped, act.Looped), append(c.Unproved, !act.Proved)
	}
	translate, known := e.host.tools(e.Tool)
	if !known {
		r := &engine.Request{ActionType: e.Tool, AgentID: s.Agent, Proposition: e.Input.Items}
		if slices.Contains([]string{shell.ReadFile, shell.WriteFile, shell.DeleteFile, shell.Run}, e.Tool) {
			r.Err = fmt.Errorf("the tool %s has the name of an action whose fields only the guard may fill; rename the tool", e.Tool)
		}
		add(r, shell.Act{Source: values.Clip(e.Tool), Proved: true})
		return c
	}
	home, _ := os.UserHomeDir() // without one, ~ is refused
	t := shell.Translator{Workspace: s.Workspace, Dir: e.Dir, Home: home, Temp: []string{os.TempDir(), "/tmp", "/var/tmp"}}
	if t.Dir == "" {
		t.Dir = s.Workspace
	}
	args := &arguments{JSON: e.Input}
	acts := translate(t, args)
	if args.fault != "" {
		acts = []shell.Act{{Action: e.Tool, Source: e.Tool, Invalid: args.fault}}
	}
	own := s.ownFiles(e.host, home)
	programs := map[string]string{} // by source
	for _, act := range acts {
		if act.Place == "temp" && isHome(act.Path, t) {
			act.Place = "home"
		}
		r := act.Request(s.Agent)
		part := ""
		if act.Action == shell.Run {
			if programs[act.Source] = act.Program; own.reachesState(act, t.Dir) {
				part = "state"
			} else if own.mayChangeRules(act, cmp.Or(act.Dir, t.Dir)) {
				part = "rules"
			}
		} else if act.Path != "" {
			part = own.part(act, programs[act.Source])
		}
		if part != "" {
			r.Context = append(r.Context, ledger.Text("guard", part))
		}
		if act.Script != "" {
			r.Context = append(r.Context, ledger.Text("script", act.Script))
		}
		add(r, act)
	}
	if e.Tool == e.host.shellTool { // a model words its description anew when it asks again after an approval
		c.Input.Items = slices.DeleteFunc(slices.Clone(c.Input.Items), func(j values.JSON) bool { return j.Key == "description" })
	}
	// A run names no folder, so an approval would otherwise serve for the same command in any other.
	if len(programs) > 0 && resolved(t.Dir) != own.workspace {
		c.Input.Items = append(slices.DeleteFunc(slices.Clone(c.Input.Items), func(j values.JSON) bool { return j.Key == "cwd" }), ledger.Text("cwd", t.Dir))
	}
	return c
}

// isHome reports whether a path in a temporary folder is in a home that lies in there too, as in some containers.
func isHome(path string, t shell.Translator) bool {
	home := resolved(t.Home)
	return t.Home != "" && within(path, home) && !slices.ContainsFunc(t.Temp, func(dir string) bool {
		return within(path, resolved(dir)) && within(resolved(dir), home)
	})
}
