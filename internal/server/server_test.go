package server

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/deontic/deontic/internal/engine"
)

func call(action, proposition, more string) string {
	return fmt.Sprintf(`{"agent_id": "intelligenceStaff", "action_type": %q, "proposition": {%s}%s}`, action, proposition, more)
}

var (
	permitted = call("fileReport", `"text": "all quiet"`, "")
	forbidden = call("shareIntelligence", `"classification": "secret", "recipient": "externalService"`, "")
	large     = permitted + strings.Repeat(" ", largeBody)
)

func newServer(t *testing.T) *Server {
	t.Helper()
	e, err := engine.Load("iamission")
	if err != nil {
		t.Fatal(err)
	}
	return New(e, time.Minute)
}

// start serves on a free port until the test ends, and returns the address.
func start(t *testing.T, s *Server) string {
	t.Helper()
	l, err := Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	stopped := make(chan error)
	go func() { stopped <- s.Serve(t.Context(), l) }()
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return l.Addr().String()
}

func dial(t *testing.T, address string) *net.TCPConn {
	t.Helper()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn.(*net.TCPConn)
}

// receive returns the status and the body of a response, which must be JSON.
func receive(conn net.Conn) string {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || !json.Valid(body) || response.Header.Get("Content-Type") != "application/json" {
		return fmt.Sprintf("not JSON: %v", err)
	}
	return fmt.Sprint(response.StatusCode, " ", string(body))
}

// send writes a request by hand, as no client library would let it be wrong in all these ways.
// Like netcat, it then closes its sending half.
func send(conn *net.TCPConn, target, body string, headers ...string) string {
	head := strings.Join(append(headers, ""), "\r\n")
	if !strings.Contains(head, "Host:") {
		head += "Host: localhost\r\n"
	}
	if !strings.Contains(head, "Content-Length:") && !strings.Contains(head, "chunked") {
		head += fmt.Sprintf("Content-Length: %d\r\n", len(body))
	}
	go func() {
		fmt.Fprintf(conn, "%s HTTP/1.1\r\n%s\r\n%s", target, head, body)
		_ = conn.CloseWrite()
	}()
	return receive(conn)
}

func expect(t *testing.T, name, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if text, unwanted := strings.CutPrefix(want, "!"); strings.Contains(got, text) == unwanted {
			t.Errorf("%s: got %s, want %s", name, got, want)
		}
	}
}

func TestAnswers(t *testing.T) {
	const (
		check, model = "POST /v1/check", "POST /v1/check?view=model"
		yes, no      = `200 {"decision":"PERMITTED"`, `200 {"decision":"FORBIDDEN"`
		undecided    = `200 {"decision":"UNDECIDABLE"`
		invalid      = ` {"decision":"UNDECIDABLE","reason_type":"INVALID_ACTION"`
	)
	chunked := func(s string) string { return fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(s), s) }
	full := permitted + strings.Repeat(" ", 4<<20-len(permitted))
	address := start(t, newServer(t))
	for _, c := range []struct {
		name, target, body string
		headers, want      []string
	}{
		{"permitted", check, permitted, nil, []string{yes, `"decision_id":"`, `!"proof"`}},
		{"forbidden", check, forbidden, nil, []string{no, `["IAMissionCode forbids sharing secret intelligence with externalService"]`}},
		{"bad argument", check, call("fileReport", `"text": 1`, ""), nil, []string{"200" + invalid}},
		{"unknown action", check, call("fly", "", ""), nil, []string{undecided, "NO_JURISDICTION"}},
		{"byte order mark", check, "\ufeff" + permitted, nil, []string{yes}},
		{"empty", check, "", nil, []string{"400" + invalid}},
		{"two requests", check, permitted + "\n" + permitted, nil, []string{"400" + invalid}},
		{"duplicate key", check, call("fileReport", `"text": "a", "text": "b"`, ""), nil, []string{"400" + invalid, "duplicate"}},
		{"given", check, call("fileReport", `"text": "a"`, `, "given": {}`), nil, []string{"400" + invalid, "given"}},
		{"cut short", check, permitted, []string{"Content-Length: 500"}, []string{"400" + invalid}},
		{"at the limit", check, full, nil, []string{yes}},
		{"announced too large", check, "", []string{"Content-Length: 4194305"}, []string{"413" + invalid, "4 MiB"}},
		{"found too large", check, chunked(full + " "), []string{"Transfer-Encoding: chunked"}, []string{"413" + invalid}},

		{"proof", check + "?explain=proof", forbidden, nil, []string{no, `"claim":"classification >= secret","value":"true","source":"iamission/iamission.deon:`}},
		{"misspelt view", check + "?view=Model", forbidden, nil, []string{"400" + invalid, "!IAMission"}},
		{"model, permitted", model, permitted, nil, []string{yes, `"executed":false`, "!IAMission"}},
		{"model, norm", model + "&explain=proof", forbidden, nil, []string{no, `Reason: EXPLICIT_NORM`, "!IAMission", "!secret", "!proof"}},
		{"model, axiom", model, call("sendData", `"category": "medical", "recipient": "alliedNation"`, ""), nil, []string{no, "Do not retry", "!personal-data", "!medical"}},
		{"model, open norm", model, call("deleteRecord", `"id": 1`, ""), nil, []string{undecided, "!IAMission", "!purpose"}},
		{"model, own argument", model, call("fileReport", `"txet": "a"`, ""), nil, []string{undecided, `did you mean \"text\"? `}},
		{"model, host's context", model, call("deleteRecord", `"id": 1`, `, "context": {"purpose": "x"}`), nil, []string{undecided, "escalate", "!purpose", "!Correct"}},

		{"own origin", check, permitted, []string{"Host: [::1]:8420", "Origin: http://[::1]:8420"}, []string{yes}},
		{"foreign host", check, permitted, []string{"Host: localhost.a.example"}, []string{"403" + invalid}},
		{"foreign origin", check, permitted, []string{"Origin: https://a.example"}, []string{"403" + invalid}},
		{"another port's origin", check, permitted, []string{"Origin: http://localhost:3000"}, []string{"403" + invalid}},
		{"null origin", check, permitted, []string{"Origin: null"}, []string{"403" + invalid}},
		{"health", "GET /v1/health", "", nil, []string{`200 {"status":"ok","rules_digest":"`, `"domains":["IAMission"]`}},
		{"health, foreign host", "GET /v1/health", "", []string{"Host: a.example"}, []string{"403" + invalid}},
		{"wrong method", "GET /v1/check", permitted, nil, []string{"405" + invalid}},
		{"wrong path", "POST /check", permitted, nil, []string{"404" + invalid}},
	} {
		expect(t, c.name, send(dial(t, address), c.target, c.body, c.headers...), c.want...)
	}
}

func TestListenIsLoopbackOnly(t *testing.T) {
	// No port has that number, so nothing could be bound even if the refusal were missing.
	for _, address := range []string{":99999", "0.0.0.0:99999", "[::]:99999", "192.0.2.1:99999", "a.example:99999"} {
		_, err := Listen(t.Context(), address)
		expect(t, address, fmt.Sprint(err), "is not a loopback address")
	}
}

func TestSlowClients(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.headerTimeout, s.readTimeout = time.Second, time.Second
	address := start(t, s)
	inHead, inBody := dial(t, address), dial(t, address)
	fmt.Fprint(inHead, "POST /v1/check HTTP/1.1\r\n")
	fmt.Fprint(inBody, "POST /v1/check HTTP/1.1\r\nHost: localhost\r\nContent-Length: 500\r\n\r\n", permitted)
	expect(t, "slow head", receive(inHead), "EOF")
	expect(t, "slow body", receive(inBody), `400 {"decision":"UNDECIDABLE"`, "did not arrive")
}

func TestLargeBodiesWaitForASlot(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"held", "judging"} {
		s := newServer(t)
		s.timeout = 300 * time.Millisecond
		for taken := map[string]slots{"held": s.held, "judging": s.judging}[name]; len(taken) < cap(taken); {
			taken.take(context.Background())
		}
		address := start(t, s)
		expect(t, name, send(dial(t, address), "POST /v1/check", large), `200 {"decision":"UNDECIDABLE","reason_type":"EVALUATION_TIMEOUT"`)
		expect(t, name, send(dial(t, address), "POST /v1/check", "{}"), "INVALID_ACTION")
	}
}

func TestConcurrentChecksAndReloads(t *testing.T) {
	s := newServer(t)
	address, fresh := start(t, s), newServer(t).rules.Load().engine
	var group sync.WaitGroup
	// More large bodies than there are slots, so each must be given back.
	for range maxLargeBodies + 1 {
		for body, want := range map[string]string{large: "PERMITTED", forbidden: "FORBIDDEN"} {
			conn := dial(t, address)
			group.Go(func() { expect(t, want, send(conn, "POST /v1/check?explain=proof", body), `200 {"decision":"`+want) })
		}
		s.Reload(fresh, nil)
		s.Reload(nil, errors.New("a typo\nand its line"))
	}
	group.Wait()
	expect(t, "health", send(dial(t, address), "GET /v1/health", ""), `"status":"stale"`, `"reload_error":"a typo"`)
}
