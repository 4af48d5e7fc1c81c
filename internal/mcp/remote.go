package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A remote carries the HTTP requests of one link. It adds the credentials, and bounds and shows each reply.
type remote struct {
	*Upstream
	// gaveUp is done if the handshake ran out of time. The SDK opens its streams with no deadline.
	gaveUp context.Context
	shaken func() bool
}

func (u *Upstream) remote(handshake context.Context) *remote {
	gaveUp, giveUp := context.WithCancel(context.Background())
	return &remote{Upstream: u, gaveUp: gaveUp, shaken: context.AfterFunc(handshake, giveUp)}
}

func (r *remote) transport() sdk.Transport {
	// A redirect would take the credentials, and the call, somewhere that nobody chose.
	client := &http.Client{Transport: r, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return &sdk.StreamableClientTransport{Endpoint: r.server.URL, HTTPClient: client, MaxRetries: 2, MaxEventSize: -1}
}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(r.gaveUp, cancel)
	release := func() { stop(); cancel() }
	request = request.Clone(ctx)
	var response *http.Response
	err := r.secrets.Attach(request.Header, r.server.Credentials)
	if err == nil {
		response, err = http.DefaultTransport.RoundTrip(request)
	}
	if err != nil {
		release()
		return nil, err
	}
	x, limit, body := exchangeIn(ctx), r.server.MaxReply, response.Body
	if x != nil {
		limit = x.maxReply
	}
	if strings.HasPrefix(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream") && response.StatusCode == http.StatusOK {
		response.Body = &events{remote: r, x: x, limit: limit, in: bufio.NewReader(body), release: func() { _ = body.Close(); release() }}
		return response, nil
	}
	// Read here, a failure costs one request. In the SDK it would cost the link.
	defer release()
	defer body.Close()
	data, err := io.ReadAll(io.LimitReader(body, int64(limit)+1))
	if err != nil {
		return nil, err
	} else if len(data) > limit {
		return nil, overLimit(x)
	}
	r.show(data, x)
	response.Body = io.NopCloser(bytes.NewReader(data))
	return response, nil
}

func overLimit(x *exchange) error {
	if x != nil {
		x.tooLarge()
	}
	return ErrTooLarge
}

func (r *remote) show(data []byte, x *exchange) {
	if m, err := jsonrpc.DecodeMessage(data); err == nil {
		r.see(m, len(data), x)
	}
}

// events passes on a stream of server-sent events, each only once it is whole and has been shown.
type events struct {
	*remote
	x       *exchange
	limit   int
	in      *bufio.Reader
	ready   bytes.Buffer
	release func()
}

func (e *events) Read(p []byte) (int, error) {
	const framing = 1024 // an event's name and id
	if e.ready.Len() > 0 {
		return e.ready.Read(p)
	}
	var data []byte
	for {
		next, err := readLine(e.in, e.limit+framing)
		if next.tooLong || e.ready.Len()+len(next.data) > e.limit+framing {
			e.ready.Reset()
			return 0, overLimit(e.x)
		} else if err != nil && e.ready.Len()+len(next.data) == 0 {
			return 0, err
		} else if err != nil && !errors.Is(err, io.EOF) {
			e.ready.Reset()
			return 0, err
		}
		if part, ok := bytes.CutPrefix(next.data, []byte("data:")); ok {
			data = append(append(data, part...), '\n')
		}
		e.ready.Write(append(next.data, '\n'))
		if len(next.data) == 0 {
			e.show(bytes.TrimSpace(data), e.x)
			return e.ready.Read(p)
		}
	}
}

func (e *events) Close() error {
	e.release()
	return nil
}
