//go:build unix

package main

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/deontic/deontic/seal"
)

func TestGatewayFromStartToAudit(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	contexts, state := filepath.Join(dir, "contexts.yaml"), "DEONTIC_STATE="+filepath.Join(dir, "state")
	allow := func(folder string) error {
		return os.WriteFile(contexts, []byte("- name: c\n  capabilities: [{tool_pattern: '*', path_allowlist: ["+folder+"]}]\n"), 0o600)
	}
	cli := func(args ...string) string {
		t.Helper()
		cmd := process(t, args...)
		cmd.Env = append(cmd.Env, state)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return strings.TrimSpace(string(out))
	}
	entered, release := make(chan bool), make(chan bool)
	tool := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength > 1000 {
			entered <- true
			<-release
		}
		fmt.Fprintf(w, `{"result": %v}`, r.Header.Get("Authorization") == "Bearer for-the-tool")
	}))
	defer tool.Close()

	cmd := process(t, "gateway", "--contexts", contexts, "--upstream", tool.URL, "--listen", "127.0.0.1:0", "--credential-env", "TOOL_TOKEN", "--watch", "0")
	cmd.Env = append(cmd.Env, state, "DEONTIC_LOG_PAYLOADS=true", "TOOL_TOKEN=for-the-tool")
	noError(t, allow("/a"))
	await := startServer(t, cmd)
	operator := seal.Operator{URL: await("listening on "), Token: cli("keys", "token", "--scope", "seal.session.create")}
	public, private, _ := ed25519.GenerateKey(nil)
	token, err := operator.Open(t.Context(), seal.Session{ID: "run-1", PublicKey: public, Context: "c"})
	noError(t, err)
	client := &seal.Client{URL: operator.URL, Key: private, Token: token}
	call := func(path string, want int) {
		t.Helper()
		result, err := client.Call(t.Context(), "fs.read", map[string]string{"path": path})
		if refusal, refused := errors.AsType[*seal.Error](err); want == 0 && string(result) != "true" || want != 0 && (!refused || refusal.Code != want) {
			t.Errorf("%.20s: want %d, got %s, %v", path, want, result, err)
		}
	}
	call("/a/x", 0)
	call("/b/x", 2002)
	noError(t, allow("relative"), cmd.Process.Signal(syscall.SIGHUP))
	await("the old rules keep serving")
	noError(t, allow("/b"), cmd.Process.Signal(syscall.SIGHUP))
	await("loaded the rules ")
	call("/a/x", 2002)

	go func() {
		<-entered
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Error(err)
		}
		for { // until it takes no more calls
			response, err := http.Get(operator.URL + "/v1/health")
			if err != nil {
				break
			}
			_ = response.Body.Close()
		}
		close(release)
	}()
	call("/b/"+strings.Repeat("x", 1000), 0)
	noError(t, cmd.Wait())
	for want, out := range map[string]string{
		"4 callers' signatures verified": cli("audit", "verify", "--key", cli("keys", "public")),
		"4 verdicts: 4 the same":         cli("audit", "replay"),
		"ToolCallAuthorized  run-1":      cli("audit", "tail"),
		"run-1":                          cli("sessions", "list"),
	} {
		if !strings.Contains(out, want) {
			t.Errorf("want %q in %s", want, out)
		}
	}
}
