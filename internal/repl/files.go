package repl

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/deontic/deontic/internal/contexts"
	"github.com/deontic/deontic/internal/domains"
	"github.com/deontic/deontic/internal/syntax"
	"github.com/deontic/deontic/internal/values"
)

// An origin is where a file is stored. All versions of the file share it, so undo does not forget a save.
type origin struct {
	name string // in messages; "" if it is new
	root string // the name that was loaded to get it, or ""
	path string // "" if it is new, bundled or a pipe
	// raw is its bytes when it was last read or written, and stored is their text.
	raw    []byte
	stored string
	// contexts says that its text is compiled from a contexts file, which can be read again but not written.
	contexts bool
}

// source returns the name by which o can be loaded again, or "".
func (o *origin) source() string {
	if o.path == "" && !o.contexts && !slices.Contains(domains.Bundled(), o.root) {
		return ""
	}
	return cmp.Or(o.root, o.path)
}

// fileName reads a file's name as people type it: bare or in quotes, and perhaps from ~.
func fileName(arg string) string {
	if len(arg) > 1 && strings.ContainsRune(`"'`, rune(arg[0])) && arg[len(arg)-1] == arg[0] {
		arg = arg[1 : len(arg)-1]
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(arg, "~/") {
		return home + arg[1:]
	}
	return arg
}

// fileNames is fileName for one name, which may hold spaces, or several.
func fileNames(args string) (names []string) {
	if _, err := os.Stat(fileName(args)); err == nil || fileName(args) != args && !strings.HasPrefix(args, "~") {
		return []string{fileName(args)}
	}
	for arg := range strings.FieldsSeq(args) {
		names = append(names, fileName(arg))
	}
	return names
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

func readFile(root string, found domains.File, room int) (file, error) {
	f, err := found.Open()
	if err != nil {
		return file{}, err
	}
	defer f.Close()
	o := &origin{name: found.Name, root: root}
	if o.raw, err = io.ReadAll(io.LimitReader(f, int64(room)+1)); err != nil {
		return file{}, err
	} else if len(o.raw) > room {
		return file{}, errTooLong
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() && !slices.Contains(domains.Bundled(), root) {
		o.path = found.Name
	}
	text, err := io.ReadAll(syntax.Decode(bytes.NewReader(o.raw)))
	o.stored = string(text)
	return file{origin: o, text: o.stored}, err
}

// with returns d with the files that names hold, except those that it has and those at a path to skip.
func (d draft) with(names []string, skip map[string]bool) (draft, error) {
	d.files = slices.Clone(d.files)
	room := 2 * domains.MaxBytes // UTF-16 takes twice the room of its text
	for _, name := range names {
		all, err := domains.Find(name, ".deon")
		if err != nil {
			return d, err
		} else if len(all) == 0 {
			return d, fmt.Errorf("the folder %s holds no .deon file", name)
		}
		for _, found := range all {
			f, err := readFile(name, found, room)
			if err != nil {
				return d, fmt.Errorf("reading %s: %w", found.Name, err)
			}
			room -= len(f.raw)
			if f, err = d.asNorms(f); err != nil {
				return d, err
			}
			if !skip[f.path] && !slices.ContainsFunc(d.files, func(old file) bool {
				return old.stored == f.stored && f.stored != "" || filepath.Base(old.path) == filepath.Base(f.path) && sameFile(old.path, f.path)
			}) {
				d.files = append(d.files, f)
			}
		}
	}
	return d.parsed(), nil
}

// asNorms replaces a contexts file with the norms that it means. Like a bundled domain's, they are saved only elsewhere.
func (d draft) asNorms(f file) (file, error) {
	source := syntax.NewSource(f.name, f.text)
	if !contexts.IsFile(source) {
		return f, nil
	}
	var beside []*syntax.Source
	for _, other := range d.files {
		if other.name == f.name && other.contexts {
			break // so that the same file gives the same text again
		}
		beside = append(beside, syntax.NewSource(other.name, other.text))
	}
	source, _, err := contexts.Compile(source, beside)
	if err != nil {
		return f, err
	}
	f.contexts, f.path, f.raw = f.path != "", "", nil
	f.text, f.stored = source.Text, source.Text
	return f, nil
}

func (r *repl) load(ctx context.Context, names []string) error {
	next, err := r.draft.with(names, nil)
	if err != nil {
		return err
	}
	added := draft{files: next.files[len(r.draft.files):]}
	if len(added.files) == 0 {
		r.say(`%s is loaded already; "reload" reads it again`, strings.Join(names, ", "))
		return nil
	}
	var loaded []string
	tally := map[string]int{}
	for _, it := range added.items() {
		if tally[it.keyword]++; it.keyword == "domain" && !slices.Contains(loaded, it.name) {
			loaded = append(loaded, it.name)
		}
	}
	if !slices.Contains(loaded, next.domain) {
		next.domain, next.code = loaded[0], ""
	}
	return r.commit(ctx, next, fmt.Sprintf("loaded %s: %s, %s", strings.Join(loaded, ", "), values.Count(tally["action"], "action", "actions"), values.Count(tally["norm"]+tally["axiom"], "norm", "norms")))
}

// reload reads again all that came from somewhere. What was never saved stays.
func (r *repl) reload(ctx context.Context) error {
	var roots []string
	next, stale := r.draft, draft{}
	next.files = nil
	for _, f := range r.draft.files {
		if root := f.source(); root == "" {
			next.files = append(next.files, f)
		} else if stale.files = append(stale.files, f); !slices.Contains(roots, root) {
			roots = append(roots, root)
		}
	}
	if roots == nil {
		return errors.New(`nothing was loaded from a file; "load FILE" does so`)
	}
	next, err := next.with(roots, r.left)
	if err != nil {
		return err
	}
	unsaved := stale.unsaved()
	if unsaved != "" && r.attended && !r.confirm("The changes to "+unsaved+" are not saved. Reload anyway?") {
		r.say("nothing was reloaded")
		return nil
	}
	if err := r.commit(ctx, next, ""); err != nil {
		return err
	}
	if r.say("reloaded %s", strings.Join(roots, ", ")); unsaved != "" {
		r.say(`The changes to %s were not saved; "undo" brings them back.`, unsaved)
	}
	return nil
}

// destinations returns the path for each file that save writes. With a name, the current domain goes there.
func (d draft) destinations(name string) (map[*origin]string, error) {
	paths := map[*origin]string{}
	var own, homeless []file
	for _, f := range d.files {
		if f.changed() {
			paths[f.origin] = f.path
		}
		if f.domain() == d.domain {
			if own = append(own, f); f.path == "" {
				homeless = append(homeless, f)
			}
		}
	}
	if name == "" {
		return paths, nil
	} else if own == nil {
		return nil, errors.New(`there is nothing to save yet; "help start" shows how to begin`)
	} else if homeless != nil {
		own = homeless
	}
	info, err := os.Stat(name)
	folder := err == nil && info.IsDir() || os.IsPathSeparator(name[len(name)-1])
	if i := slices.IndexFunc(d.files, func(f file) bool { return f.path != "" && (f.path == name || sameFile(f.path, name)) }); i >= 0 {
		paths[d.files[i].origin] = d.files[i].path
		return paths, nil
	} else if !folder && len(own) > 1 {
		return nil, fmt.Errorf(`%s is in %d files; name a folder for them, as in "save rules/"`, d.domain, len(own))
	} else if !folder && filepath.Ext(name) == "" {
		name += ".deon"
	}
	for _, f := range own {
		if paths[f.origin] = name; folder {
			paths[f.origin] = filepath.Join(name, f.baseName())
		}
	}
	return paths, nil
}

func (f file) baseName() string {
	if strings.EqualFold(filepath.Ext(f.name), ".deon") {
		return filepath.Base(f.name)
	}
	return strings.Map(func(r rune) rune {
		if inName(r) {
			return r
		}
		return '-'
	}, strings.ToLower(f.domain())) + ".deon"
}

// A write is a file that is ready beside its place, to be renamed into it.
type write struct {
	file
	to, real, temporary string
	raw                 []byte
}

// prepare checks that nobody's work is at w.to, and writes the temporary file.
func (w *write) prepare(named bool) error {
	w.real = w.to
	info, err := os.Lstat(w.to)
	switch there := err == nil; {
	case w.to != w.path && there:
		return fmt.Errorf(`%s exists already; choose another name`, w.to)
	case w.to == w.path && !there && !named:
		return fmt.Errorf(`%s is gone from the disk; "save %[1]s" writes it again`, w.to)
	case there:
		if w.real, err = filepath.EvalSymlinks(w.to); err != nil {
			return err
		} else if info, err = os.Stat(w.real); err != nil {
			return err
		} else if now, err := os.ReadFile(w.real); err != nil {
			return err
		} else if !bytes.Equal(now, w.origin.raw) {
			return fmt.Errorf(`%s changed on disk since it was read; "save OTHER" keeps your version elsewhere, and "reload" takes the disk's`, w.to)
		} else if info.Mode().Perm()&0o200 == 0 {
			return fmt.Errorf(`%s is read-only; "save OTHER" writes elsewhere`, w.to)
		}
	}
	w.raw = syntax.EncodeLike(w.origin.raw, w.text)
	if err = os.MkdirAll(filepath.Dir(w.real), 0o777); err != nil {
		return err
	}
	// With its dot, a process that loads the folder meanwhile passes it over.
	w.temporary = filepath.Join(filepath.Dir(w.real), ".deontic-"+rand.Text())
	f, err := os.OpenFile(w.temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if failure := (*fs.PathError)(nil); errors.As(err, &failure) {
		return fmt.Errorf("%s cannot be written: %w", w.to, failure.Err)
	}
	if info != nil {
		err = f.Chmod(info.Mode().Perm())
	}
	_, writeErr := f.Write(w.raw)
	return errors.Join(err, writeErr, f.Sync(), f.Close())
}

// save writes no file unless all are ready.
func (r *repl) save(name string) error {
	for _, it := range r.draft.items() {
		if r.torn[it.key] && !r.attended {
			return fmt.Errorf("nothing was saved: the %s lacks a line that was at fault, and may permit more than was meant", it)
		}
	}
	paths, err := r.draft.destinations(name)
	if err != nil {
		return err
	}
	var writes []*write
	var homeless []file
	for _, f := range r.draft.files {
		to, ok := paths[f.origin]
		if !ok {
			continue
		} else if to == "" {
			homeless = append(homeless, f)
			continue
		} else if slices.ContainsFunc(writes, func(w *write) bool { return w.to == to }) {
			return fmt.Errorf("two files would be saved as %s; rename one", to)
		}
		w := &write{file: f, to: to}
		err := w.prepare(name != "")
		defer func() { _ = os.Remove(w.temporary) }() // once it is renamed, it is not there
		if err != nil {
			return fmt.Errorf("nothing was saved: %w", err)
		}
		writes = append(writes, w)
	}
	for _, w := range writes {
		if err := os.Rename(w.temporary, w.real); err != nil {
			return err
		}
		if w.to != w.path {
			if w.path != "" {
				r.left[w.path] = true
			}
			delete(r.left, w.to)
			w.name, w.path, w.root = w.to, w.to, ""
		}
		w.origin.raw, w.stored = w.raw, w.text
		r.say("saved %s", w.to)
	}
	if name != "" { // so that places are given by the new name
		if e, err := r.draft.compile(); err == nil {
			r.engine = e
		}
	}
	switch {
	case homeless != nil && name != "":
		r.say("%s", homeless[0].needsFile(r.draft.domain).Error())
	case homeless != nil:
		return homeless[0].needsFile(r.draft.domain)
	case writes == nil:
		r.say("no changes to save")
	}
	return nil
}

func (f file) needsFile(current string) error {
	why, how := "has no file yet", values.Quote("save "+f.baseName())
	if slices.Contains(domains.Bundled(), f.root) {
		why = "is built in, so it needs a file of your own"
	}
	if f.domain() != current {
		how = values.Quote("domain "+syntax.Spell(f.domain())) + " and then " + how
	}
	return fmt.Errorf("%s %s; type %s", f.domain(), why, how)
}
