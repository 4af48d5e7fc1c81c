package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/deontic/deontic/internal/conflicts"
	"github.com/deontic/deontic/internal/engine"
	"github.com/deontic/deontic/internal/gate"
	"github.com/deontic/deontic/internal/hooks"
	"github.com/deontic/deontic/internal/remote"
	"github.com/deontic/deontic/internal/stack"
	"github.com/deontic/deontic/internal/values"
)

// answer runs the hook beside a clock, since reading its input or the disk may never return.
func (s *hookSettings) answer(ctx context.Context, a *app, host *hooks.Host) reply {
	ctx, cancel := context.WithTimeout(ctx, s.deadline)
	defer cancel()
	run := &hookRun{hookSettings: s, app: a, host: host, answers: make(chan reply, 3)}
	last := run.failed(fmt.Errorf("the hook got no input within %s: %w", s.deadline, context.DeadlineExceeded))
	go func() {
		defer close(run.answers)
		stack.Grow()
		defer func() {
			if cause := recover(); cause != nil {
				run.answers <- run.failed(fmt.Errorf("the hook failed: %v", cause))
			}
		}()
		if err := run.work(ctx); err != nil {
			run.answers <- run.failed(err)
		}
	}()
	for {
		select {
		case next, more := <-run.answers:
			if !more {
				return last
			}
			last = next
		case <-ctx.Done():
			return last
		}
	}
}

// A hookRun is one event on its way.
type hookRun struct {
	*hookSettings
	app   *app
	host  *hooks.Host
	after bool
	// answers gets, at each stage, the answer that holds if time runs out in it.
	answers chan reply
}

func (r *hookRun) failed(err error) reply {
	switch {
	case r.gate.Observe:
		text := "deontic observed nothing: " + cause(err)
		return reply{status: hookPass, text: text, notice: text}
	case r.after: // it is too late to block, and Gemini CLI would hide the result
		return reply{status: hookWarn, text: "deontic did not record the outcome: " + cause(err)}
	}
	return failure(err)
}

func (r *hookRun) work(ctx context.Context) error {
	event, err := r.host.Read(r.app.stdin)
	if r.after = event.After; err != nil {
		return err
	}
	r.answers <- r.failed(fmt.Errorf("the hook did not finish within %s: %w", r.deadline, context.DeadlineExceeded))
	outcome, told := event.Outcome()
	if event.After && !told {
		r.answers <- reply{}
		return nil
	}
	site, names, err := r.locate(event)
	if err != nil {
		return err
	}
	var here local
	if r.server == "" {
		here = r.startHere(ctx, names)
	}
	var call hooks.Call
	if !event.After {
		call = site.Translate(event)
	}
	if !event.After && len(call.Requests) == 0 {
		if r.server == "" { // rules that do not load block every call alike
			_, err = here.rules()
		}
		if err == nil {
			r.answers <- reply{}
		}
		return err
	}
	j, err := r.openJudge(here)
	if err != nil {
		return err
	}
	defer j.close()
	if event.After {
		// A call that had no effect, or came before the hook was installed, awaits no outcome.
		if err := j.report(ctx, outcome); err != nil && !errors.Is(err, gate.ErrNotFound) && !errors.Is(err, gate.ErrConflict) {
			return err
		}
		r.answers <- reply{}
		return nil
	}
	switch view, stopped, err := j.check(ctx, call.Call); {
	case err != nil:
		return err
	case view.Decision == conflicts.Permitted || view.Observed || r.gate.Observe:
		r.answers <- reply{}
	default:
		r.answers <- refusal(view, r.advice(view, stopped, event, site))
	}
	return nil
}

// A judge is a gate, here or in a server.
type judge struct {
	check  func(context.Context, gate.Call) (view gate.ModelView, stopped bool, err error)
	report func(context.Context, gate.Outcome) error
	close  func()
}

// A local judge's parts are made side by side while the call is translated. Each function waits for its own.
type local struct {
	rules func() (*engine.Engine, error)
	empty func() (*gate.Gate, error) // it has no rules yet
}

func (r *hookRun) startHere(ctx context.Context, names []string) local {
	r.gate.OneShot, r.gate.Timeout = true, r.deadline
	empty := func() (*gate.Gate, error) { return r.app.openGate(ctx, r.gate, nil) }
	// The call may need no judge. PostgreSQL would then give its write lock to a client that hangs up, and log that as a fault.
	if gate.DatabaseURL(r.gate.database) == "" {
		empty = begin(empty)
	}
	return local{empty: empty, rules: begin(func() (*engine.Engine, error) { stack.Grow(); return engine.Load(names...) })}
}

// begin starts work whose result may never be asked for. A panic in it ends the process with 2, which blocks too.
func begin[T any](work func() (T, error)) (wait func() (T, error)) {
	wait = sync.OnceValues(work)
	go func() { _, _ = wait() }()
	return wait
}

func (r *hookRun) openHere(here local) (judge, error) {
	empty, err := here.empty()
	if err != nil {
		return judge{}, err
	}
	e, err := here.rules()
	if err != nil {
		return judge{}, errors.Join(err, empty.Close())
	}
	g := gate.New(empty.Store(), e, r.gate.Options)
	return judge{func(ctx context.Context, c gate.Call) (gate.ModelView, bool, error) {
		result := g.Check(ctx, c)
		return result.ModelView(), result.Stopped, result.Err
	}, g.Report, func() { _ = g.Leave() }}, nil // the answer is durable by then, and upkeep that fails is left to the next hook
}

func (r *hookRun) openJudge(here local) (judge, error) {
	if r.server == "" {
		return r.openHere(here)
	}
	token := os.Getenv("DEONTIC_TOKEN")
	if r.tokenFile != "" {
		data, err := os.ReadFile(r.tokenFile)
		if err != nil {
			return judge{}, err
		}
		token = string(data)
	}
	client, err := remote.New(r.server, remote.Options{Token: token, Timeout: r.deadline})
	return judge{func(ctx context.Context, c gate.Call) (gate.ModelView, bool, error) {
		result := client.Check(ctx, c)
		return result.ModelView(), result.Stopped, result.Err
	}, client.Report, client.Close}, err
}

// locate finds the workspace. The hook's own working directory may have followed the agent's cd, so paths in flags start at the project.
func (r *hookRun) locate(event *hooks.Event) (*hooks.Site, []string, error) {
	project := r.host.Project()
	if project != "" {
		if err := os.Chdir(project); err != nil {
			return nil, nil, err
		}
	}
	workspace := cmp.Or(r.workspace, project)
	if workspace == "" {
		dir, err := r.gate.folder()
		if err == nil {
			workspace, err = hooks.FirstDir(dir, event)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	site, names, err := r.site(workspace, r.gate.state)
	if err == nil {
		site.Rules, site.State = append(site.Rules, r.gate.texts), append(site.State, r.gate.Keys.File, r.tokenFile)
	}
	return site, names, err
}

// advice tells the user how to let a refused call run, or to see why it may not.
func (r *hookRun) advice(view gate.ModelView, stopped bool, event *hooks.Event, site *hooks.Site) string {
	line := func(purpose string, words ...string) string {
		where := "in your own terminal"
		if r.server != "" {
			where = "beside the server"
		} else if r.gate.database != "" { // its URL is not for the model
			where = "with the hook's --database"
		} else if r.gate.dir != "" {
			dir, _ := filepath.Abs(r.gate.dir)
			words = append(words, "--state", dir)
		}
		return values.Printable(purpose + ", run " + where + ": deontic " + hooks.Quote(words...))
	}
	switch {
	case view.Approval != nil:
		return line("to let this call run once", "approvals", "approve", view.Approval.ID)
	case stopped:
		return line("to let the agent go on", "sessions", "resume", event.Session)
	case !r.gate.AuditOff:
		return line("to see why", "explain", "--decision", view.DecisionID)
	}
	words := []string{"explain", "--workspace", site.Workspace, "--agent", site.Agent}
	for _, name := range r.domains {
		words = append(words, "-d", name)
	}
	return line("to see why", append(words, "--host", r.host.Name, "--tool", values.Clip(event.Tool), values.Clip(event.Input.String()))...)
}
