package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/deontic/deontic/internal/display"
	"github.com/deontic/deontic/internal/engine"
	"github.com/deontic/deontic/internal/envelope"
	"github.com/deontic/deontic/internal/evidence"
	"github.com/deontic/deontic/internal/gate"
	"github.com/deontic/deontic/internal/ledger"
	"github.com/deontic/deontic/internal/store"
	"github.com/deontic/deontic/internal/values"
)

func (a *app) auditCommand() *cobra.Command {
	cmd := a.group("audit", "Read, export, verify and replay the audit log")
	s := stateFlags(cmd)
	cmd.AddCommand(a.tailCommand(s), a.showCommand(s), a.exportCommand(s), a.verifyCommand(s), a.replayCommand(s))
	return cmd
}

// group returns a command that only has others below it.
func (a *app) group(name, short string) *cobra.Command {
	return &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		a.status = exitUsage
		return cmd.Help()
	}}
}

func (s *state) withStore(ctx context.Context, work func(*store.Store) error) error {
	db, err := s.openStore(ctx)
	if err != nil {
		return err
	}
	return errors.Join(work(db), db.Close())
}

type logLines = iter.Seq2[ledger.Line, error]

// withLog gives work the export that args name or, if they name none, the log in the store.
func (a *app) withLog(ctx context.Context, s *state, args []string, work func(logLines) error) error {
	if len(args) == 0 {
		return s.withStore(ctx, func(db *store.Store) error { return work(db.Lines(ctx)) })
	} else if args[0] == "-" {
		return work(ledger.Read(a.stdin))
	}
	f, err := os.Open(args[0])
	if err != nil {
		return err
	}
	defer f.Close()
	return work(ledger.Read(f))
}

func (a *app) warn(format string, args ...any) {
	fmt.Fprintln(a.stderr, "deontic: warning:", values.Printable(fmt.Sprintf(format, args...)))
}

func (a *app) exportCommand(s *state) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print the whole log, with its checkpoints, one JSON object a line",
		Long: `Print the whole log, with its checkpoints, one JSON object a line.

The last line is a checkpoint that signs all before it. A log that does not verify is printed, but not signed.`,
		Args: cobra.NoArgs,
	}
	ring := ringFlag(cmd, s)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		keys, err := ring()
		if err != nil {
			return err
		}
		return s.withStore(cmd.Context(), func(db *store.Store) error { return a.export(cmd.Context(), db, keys) })
	}
	return cmd
}

func (a *app) export(ctx context.Context, db *store.Store, keys ledger.Ring) error {
	var last *ledger.Checkpoint
	var buffer []byte
	var failed error
	// Every line is printed, also after the verifier has seen enough.
	printed := func(yield func(ledger.Line, error) bool) {
		wanted := true
		for line, err := range db.Lines(ctx) {
			if failed = err; err == nil {
				buffer, last = line.AppendJSON(buffer[:0]), cmp.Or(line.Checkpoint, last)
				_, failed = a.out.Write(buffer)
			}
			if failed != nil {
				return
			}
			wanted = wanted && yield(line, nil)
		}
	}
	summary, fault := ledger.Verify(printed, ledger.Trust{}, nil)
	if failed != nil {
		return failed
	} else if fault != nil {
		a.warn("the export is not signed, since %v", fault)
		return nil
	}
	if signsElsewhere(keys, last) || db.Remote() && gate.SignedByStranger(keys, last) {
		if last.Seq < summary.Entries {
			a.warn("the entries after %d are not signed, since the log's key %s is not in the state folder; name it with --signing-key", last.Seq, last.KeyID)
		}
		return nil
	}
	c, err := keys.Sign(ledger.Head{Seq: summary.Entries, Hash: summary.Head}, time.Now())
	if err != nil || last != nil && last.Seq == c.Seq && last.KeyID == c.KeyID {
		return err
	}
	// Kept in the log, the checkpoint shows a later rewriting even to someone who does not hold this export.
	if c.Seq > 0 {
		err = db.Update(ctx, func(t *store.Tx) error { t.AddCheckpoint(c); return nil })
	}
	if err != nil {
		a.warn("the last checkpoint is in the export only: %v", err)
	}
	_, err = a.out.Write(ledger.Line{Checkpoint: &c}.AppendJSON(nil))
	return err
}

// signsElsewhere reports whether the log's last signer is a key outside the state folder, which was not named.
// A checkpoint by a new or a retired key would then look forged.
func signsElsewhere(keys ledger.Ring, last *ledger.Checkpoint) bool {
	if keys.File != "" || last == nil {
		return false
	} else if _, err := os.Stat(keys.Dir); err != nil {
		return true
	}
	own, err := keys.Keys()
	return err == nil && slices.Contains(last.Retired, ledger.KeyID(own[len(own)-1].Public))
}

func (a *app) verifyCommand(s *state) *cobra.Command {
	var keys, held []string
	cmd := &cobra.Command{
		Use:   "verify [FILE | -] [--key PUBLIC] [--checkpoint FILE]",
		Short: "Check an export, or the stored log, and name the first bad entry",
		Long: `Check an export or, with no file, the stored log, and name the first bad entry.

Anyone can write a sound chain. Only --key shows that yours wrote all of this one,
and only --checkpoint that its end has not been cut off.`,
		Example: `  deontic audit verify log.ndjson --key "$(cat public.key)" --checkpoint yesterday.json`,
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			trust, err := readTrust(keys, held)
			if err != nil {
				return err
			}
			return a.withLog(cmd.Context(), s, args, func(lines logLines) error {
				var callers envelope.Callers
				summary, err := ledger.Verify(lines, trust, callers.Check)
				fault, isFault := errors.AsType[*ledger.Fault](err)
				if err != nil && !isFault {
					return err
				}
				var warning string
				if len(args) == 0 && summary.UnsignedEnd(fault) != "" {
					warning, fault = summary.UnsignedEnd(fault)+"; audit export signs them", nil
				} else if len(args) == 0 && fault == nil && summary.Entries == 0 {
					warning = "the stored log is empty; if the guard's is elsewhere, give its --state or --database, or name an export"
				}
				a.printVerified(summary, callers, fault, warning)
				return nil
			})
		},
	}
	cmd.Flags().StringArrayVar(&keys, "key", nil, "a `public` key to trust, or a file of them; may repeat")
	cmd.Flags().StringArrayVar(&held, "checkpoint", nil, "a `file` with a checkpoint saved earlier, or an earlier export; may repeat")
	return cmd
}

func readTrust(keys, held []string) (trust ledger.Trust, err error) {
	for _, key := range keys {
		parsed, err := ledger.ParseKeys(key)
		if err != nil {
			text, unread := os.ReadFile(key)
			if unread != nil {
				return trust, fmt.Errorf("--key is neither a key nor a file that can be read: %w", err) // unquoted, as it might be a private one
			} else if parsed, err = ledger.ParseKeys(string(text)); err != nil {
				return trust, fmt.Errorf("--key %s: %w", key, err)
			}
		}
		trust.Keys = append(trust.Keys, parsed...)
	}
	for _, name := range held {
		f, err := os.Open(name)
		if err != nil {
			return trust, err
		}
		checkpoints, err := ledger.ReadHeld(f)
		if err = errors.Join(err, f.Close()); err != nil {
			return trust, fmt.Errorf("--checkpoint %s: %w", name, err)
		}
		trust.Held = append(trust.Held, checkpoints...)
	}
	slices.SortStableFunc(trust.Held, func(a, b ledger.Checkpoint) int { return cmp.Compare(a.Seq, b.Seq) })
	return trust, nil
}

func (a *app) printVerified(summary ledger.Summary, callers envelope.Callers, fault *ledger.Fault, warning string) {
	if fault != nil {
		a.status = exitRefused
	} else if summary.SignedBy == "" {
		warning = cmp.Or(warning, "signatures were not checked against a trusted key, so anyone could have written this log; give --key")
	}
	if warning != "" {
		a.warn("%s", warning)
	}
	switch {
	case a.json:
		display.WriteJSON(a.out, struct {
			OK bool `json:"ok"`
			ledger.Summary
			envelope.Callers
			Fault   *ledger.Fault `json:"fault,omitempty"`
			Warning string        `json:"warning,omitempty"`
		}{fault == nil, summary, callers, fault, warning})
	case fault != nil:
		a.out.Line("%s  at entry %d (%s)", a.out.Paint(display.Red, "FAILED"), fault.Seq, fault.Kind)
		a.out.Line("  %s", fault.Error())
	default:
		a.out.Line("%s  %s, %s", a.out.Paint(display.Green, "OK"), values.Count(summary.Entries, "entry", "entries"), values.Count(summary.Checkpoints, "checkpoint", "checkpoints"))
		if a.out.Line("  head %s", summary.Head); summary.SignedBy != "" {
			a.out.Line("  signed by the key %s at %s", summary.SignedBy, summary.SignedAt)
		}
		if callers.Verified > 0 {
			a.out.Line("  %s verified", values.Count(callers.Verified, "caller's signature", "callers' signatures"))
		}
		if callers.Unchecked > 0 {
			a.out.Line("  %s not checked, since the gateway ran without --log-payloads", values.Count(callers.Unchecked, "caller's signature", "callers' signatures"))
		}
	}
}

func (a *app) replayCommand(s *state) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay [FILE | -] [-d DOMAIN]",
		Short: "Derive each logged verdict again, or show which ones new rules would change",
		Long: `Derive each verdict in an export or, with no file, in the stored log again: with Mangle, from the
rules and the history that the log holds. With -d, show which decisions those rules would change.

Exit status: 0 all are the same; 1 some differ, or the log does not verify; 2 some cannot be known.`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var other *engine.Engine
			if a.timeout <= 0 {
				return errors.New("--timeout must be above zero, such as 5s")
			} else if len(a.domains) > 0 {
				if other, err = engine.Load(a.domains...); err != nil {
					return err
				}
			}
			return a.withLog(cmd.Context(), s, args, func(lines logLines) error { return a.replay(cmd.Context(), lines, other) })
		},
	}
	a.domainFlag(cmd)
	cmd.Flags().DurationVar(&a.timeout, "timeout", 5*time.Second, "the time for one verdict, after which it is unknown")
	return cmd
}

func (a *app) replay(ctx context.Context, lines logLines, other *engine.Engine) error {
	replay, counts, verdicts := evidence.NewReplay(other, a.timeout), map[evidence.Status]int64{}, int64(0)
	summary, err := ledger.Verify(lines, ledger.Trust{}, func(e *ledger.Entry) error {
		f := replay.Next(ctx, e)
		if f == nil {
			return nil
		}
		if f.Status != evidence.Withheld {
			verdicts++
		}
		if counts[f.Status]++; f.Status != evidence.Changed && f.Status != evidence.Unknown {
			return nil
		}
		a.printFinding(f)
		return a.out.Flush()
	})
	if fault, ok := errors.AsType[*ledger.Fault](err); ok {
		a.printVerified(summary, envelope.Callers{}, fault, "")
		return nil
	} else if err != nil {
		return err
	}
	same, changed, unknown, skipped := counts[evidence.Same], counts[evidence.Changed], counts[evidence.Unknown], counts[evidence.Skipped]
	if changed > 0 {
		a.status = exitRefused
	} else if unknown > 0 {
		a.status = exitUndecided
	}
	if n := counts[evidence.Withheld]; n > 0 {
		a.warn("%s not replayed, since the gateway ran without --log-payloads", values.Count(n, "call was", "calls were"))
	}
	if a.json {
		display.WriteJSON(a.out, ledger.Object(countJSON("verdicts", verdicts), countJSON("same", same), countJSON("changed", changed), countJSON("unknown", unknown), countJSON("skipped", skipped)))
		return nil
	}
	text := fmt.Sprintf("%s: %d the same", values.Count(verdicts, "verdict", "verdicts"), same)
	for i, n := range []int64{changed, unknown, skipped} {
		if n > 0 {
			text += fmt.Sprintf(", %d %s", n, []string{"changed", "unknown", "skipped (refused by the guard, not by its rules)"}[i])
		}
	}
	a.out.Line("%s", text)
	return nil
}

func countJSON(key string, n int64) values.JSON {
	return values.JSON{Shape: values.JSONNumber, Key: key, Text: fmt.Sprint(n)}
}

func (a *app) printFinding(f *evidence.Finding) {
	if a.json {
		display.WriteJSON(a.out, f)
		return
	}
	verdict := func(r *engine.Report) display.Painted {
		return a.out.Paint(display.StyleOf(r.Decision), fmt.Sprintf("%s (%s)", r.Decision, r.Reason))
	}
	now, sentences := a.out.Paint(display.Yellow, "unknown"), []string{f.Why}
	if f.Now != nil {
		now, sentences = verdict(f.Now), f.Now.Chain
	}
	a.out.Line("entry %d  %s %s  %s → %s", f.Seq, f.Was.AgentID, f.Was.ActionType, verdict(&f.Was), now)
	for _, sentence := range sentences {
		a.out.Line("  %s", sentence)
	}
}
