package main

import (
	"bufio"
	"strings"
	"testing"
)

func TestEnginesAgree(t *testing.T) {
	for _, w := range []*workload{roles(10), roles(500), documents(10), documents(500)} {
		h, err := newHeat(w)
		if err != nil {
			t.Fatal(err)
		}
		right := h.deciders[opa]
		h.deciders[opa] = func(i int) bool { return right(i) != (i == requestCount-1) }
		if h.agree() == nil {
			t.Errorf("in %s, one wrong answer went unnoticed", h)
		}
	}
}

func TestReadAnswer(t *testing.T) {
	in := bufio.NewReader(strings.NewReader("HTTP/1.1 200 OK\r\nContent-Length: 4\r\nDate: now\r\n\r\ntrue" +
		"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nfalse" + "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 4\r\n\r\ntrue"))
	for _, want := range []string{"true", "false", ""} {
		if body, err := readAnswer(in); string(body) != want || (err != nil) != (want == "") {
			t.Errorf("got %q and %v, want %q", body, err, want)
		}
	}
}

func TestGoalsGoByTheWorstFigure(t *testing.T) {
	for worse, spoil := range []func(*results){
		func(r *results) { r.heats[0].allocations[us] = 1 },
		func(r *results) { r.heats[0].check[cedarFlat] = 2499 },
		func(r *results) { r.heats[0].check[table] = 19 },
		func(r *results) { r.heats[0].load[cedarFlat] = 99 },
		func(r *results) { r.servers[unlogged].p99 = 5 },
		func(r *results) { r.servers[logged].rate = 99 },
		func(r *results) { r.hooks[ourHook].median = 11 },
	} {
		r := results{servers: []*server{{rate: 200, p99: 4}, {rate: 100}, {rate: 100, p99: 5}}, hooks: []*hook{{median: 10}, {}, {median: 20}}}
		for range 2 {
			r.heats = append(r.heats, &heat{workload: roles(10), check: []float64{100, 20, 2500, 2500, 2500}, load: []float64{300, 1, 100, 100, 900}, allocations: []float64{0}})
		}
		spoil(&r)
		for i, g := range r.goals() {
			if g.met == (i == worse) {
				t.Errorf("with goal %d spoilt: %+v", worse, g)
			}
		}
	}
}
