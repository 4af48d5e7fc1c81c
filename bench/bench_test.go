package main

import (
	"bufio"
	"slices"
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
	for _, c := range []struct {
		missed []int
		spoil  func(*results)
	}{
		{[]int{0}, func(r *results) { r.heats[0].allocations[us] = 1 }},
		{[]int{0}, func(r *results) { r.heats[0].check[cedarFlat] = 2499 }},
		{[]int{0, 1}, func(r *results) { r.heats[0].check[cedarWalking] = 2499 }},
		{[]int{2}, func(r *results) { r.heats[0].check[table] = 19 }},
		{[]int{3}, func(r *results) { r.heats[0].load[cedarFlat] = 99 }},
		{[]int{4}, func(r *results) { r.servers[unlogged].p99 = 5 }},
		{[]int{5}, func(r *results) { r.servers[logged].rate = 99 }},
		{[]int{6}, func(r *results) { r.hooks[ourHook].median = 11 }},
	} {
		r := results{servers: []*server{{rate: 200, p99: 4}, {rate: 100}, {rate: 100, p99: 5}}, hooks: []*hook{{median: 10}, {}, {median: 20}}}
		for range 2 {
			r.heats = append(r.heats, &heat{workload: roles(10), check: []float64{100, 20, 2500, 2500, 2500}, load: []float64{300, 1, 100, 100, 900}, allocations: []float64{0}})
		}
		c.spoil(&r)
		for i, g := range r.goals() {
			if g.met == slices.Contains(c.missed, i) {
				t.Errorf("with goals %v spoilt: %+v", c.missed, g)
			}
		}
	}
}
