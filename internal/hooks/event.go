package hooks

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/deontic/deontic/internal/gate"
	"github.com/deontic/deontic/internal/ledger"
	"github.com/deontic/deontic/internal/syntax"
	"github.com/deontic/deontic/internal/values"
)

// maxInput is the limit on the bytes of an event, which may hold a whole file or image.
const maxInput = 64 << 20

// An Event is what a host says before or after a tool call.
type Event struct {
	// After says that the call has run.
	After   bool
	Session string
	Dir     string // the working directory, or ""
	Tool    string
	Input   values.JSON

	host     *Host
	name, id string
	subagent string
	response jsontext.Value
}

// Command returns the event with which the host would ask to run a shell command.
func (h *Host) Command(script string) *Event {
	return h.Use(h.shellTool, ledger.Object(ledger.Text("command", script)))
}

// Use returns the event with which the host would ask to use a tool.
func (h *Host) Use(tool string, input values.JSON) *Event {
	return &Event{host: h, name: h.before, Tool: tool, Input: input}
}

// JSON returns e as its host would send it.
func (e *Event) JSON() values.JSON {
	return ledger.Object(ledger.Text("hook_event_name", e.name), ledger.Text("session_id", e.Session), ledger.Text("cwd", e.Dir),
		ledger.Text("tool_name", e.Tool), e.Input.Named("tool_input"))
}

// Read reads an event. Even with an error it returns one, whose After is set if that much was clear.
func (h *Host) Read(r io.Reader) (*Event, error) {
	e := &Event{host: h}
	data, err := io.ReadAll(io.LimitReader(syntax.Decode(r), maxInput+1))
	if len(data) > maxInput {
		err = fmt.Errorf("it is past the limit of %d MiB", maxInput>>20)
	} else if err == nil {
		err = e.parse(data)
	}
	if err != nil {
		return e, fmt.Errorf("the input is not a tool call of %s: %w", h.Name, err)
	}
	return e, nil
}

// parse is strict only with the members that it judges. A tool's response may be of any depth, and cut in mid-character.
func (e *Event) parse(data []byte) error {
	members, err := split(data)
	if err != nil {
		return err
	}
	read := func(key string, want values.Shape) values.JSON {
		if members[key] == nil || err != nil {
			return values.JSON{}
		}
		j, fault := values.ParseJSON(members[key])
		if fault != nil {
			err = fmt.Errorf("%s: %w", key, fault)
		} else if j.Shape != want && j.Shape != values.JSONNull {
			err = fmt.Errorf("%s must be %s, not %s", key, want, j.Shape)
		}
		return j
	}
	text := func(key string) string { return read(key, values.JSONString).Text }
	h := e.host
	e.name = text("hook_event_name")
	e.After = e.name != "" && (e.name == h.after || e.name == h.failed)
	e.Session, e.Dir, e.Tool, e.id, e.subagent = text("session_id"), text("cwd"), text("tool_name"), text("tool_use_id"), text("agent_type")
	e.Input, e.response = read("tool_input", values.JSONObject), members["tool_response"]
	switch {
	case err != nil:
		return err
	case !e.After && e.name != "" && e.name != h.before:
		return fmt.Errorf("its event is %s; register the hook for %s and %s", values.Quote(e.name), h.before, h.after)
	case e.Tool == "":
		return errors.New("it has no tool_name")
	case e.Dir != "" && !filepath.IsAbs(e.Dir):
		return fmt.Errorf("its cwd, %s, is not an absolute path", values.Quote(e.Dir))
	}
	return nil
}

func split(data []byte) (map[string]jsontext.Value, error) {
	if data = bytes.TrimSpace(data); len(data) == 0 {
		return nil, errors.New("it is empty")
	} else if data[0] != '{' {
		return nil, errors.New("it is not a JSON object")
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(data, &members, jsontext.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("it is not valid JSON: %s", values.Clip(strings.TrimPrefix(err.Error(), "jsontext: ")))
	}
	return members, nil
}

// ref names the call in both of its events. Gemini CLI gives calls no id.
func (e *Event) ref() string {
	if e.id != "" {
		return e.id
	}
	return string(ledger.AppendCanonical([]byte(e.Tool), e.Input))
}

type outcome int

const (
	untold outcome = iota
	succeeded
	failed
)

func outcomeOf(success bool) outcome {
	if success {
		return succeeded
	}
	return failed
}

// A response holds what any host says of how a call went.
type response struct {
	Error   jsontext.Value `json:"error"`
	IsError bool           `json:"isError"`
	Exit    *int           `json:"exit_code"`

	Interrupted bool   `json:"interrupted"`
	Background  string `json:"backgroundTaskId"`
	Excuse      string `json:"returnCodeInterpretation"` // for a status such as grep's 1

	Content jsontext.Value `json:"llmContent"`
}

// Outcome returns what became of the call, if the host has said and the guard had a part in it.
func (e *Event) Outcome() (gate.Outcome, bool) {
	var r response
	result := succeeded
	unreadable := e.response.Kind() == '{' && json.Unmarshal(e.response, &r, jsontext.AllowInvalidUTF8(true)) != nil
	switch {
	case e.name == e.host.failed, r.IsError, len(r.Error) > 0 && r.Error.Kind() != 'n' && r.Error.Kind() != 'f' && string(r.Error) != `""`:
		result = failed
	case unreadable:
		result = untold
	case e.Tool == e.host.shellTool:
		result = e.host.exit(r)
	}
	return gate.Outcome{Session: e.Session, Ref: e.ref(), Success: result == succeeded}, result != untold
}

// claudeExit knows that a command which fails has an event of its own.
func claudeExit(r response) outcome {
	if r.Background != "" {
		return untold
	}
	return outcomeOf(!r.Interrupted && r.Excuse == "")
}

// statusExit trusts only a number from the host. Codex gives the output alone, which a command can forge.
func statusExit(r response) outcome {
	if r.Exit == nil {
		return untold
	}
	return outcomeOf(*r.Exit == 0)
}

// geminiExit reads the report that the model gets. Output that imitates it can only turn a success into a failure.
func geminiExit(r response) outcome {
	var report string
	if json.Unmarshal(r.Content, &report, jsontext.AllowInvalidUTF8(true)) != nil {
		return untold
	}
	result := untold // as when the command was cancelled, or moved to the background
	for line := range strings.Lines(report) {
		switch key, value, _ := strings.Cut(strings.TrimSpace(line), ": "); {
		case key == "Exit Code" && value != "0", key == "Signal" && value != "(none)", strings.HasPrefix(key, "Command was "):
			return failed
		case strings.HasPrefix(key, "Command moved to background"), strings.HasPrefix(key, "Command is running in background"):
			return untold
		case key == "Output", key == "Output:":
			result = succeeded
		}
	}
	return result
}
