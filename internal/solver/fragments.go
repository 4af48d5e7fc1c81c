package solver

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/deontic/deontic/internal/values"
)

// fragments finds all of a set of folded needles in one pass over a text
// (Aho and Corasick, 1975). The nodes of the trie lie in breadth-first order,
// so a node's children are neighbours.
type fragments struct {
	nodes  []trieNode
	labels string    // by node: the byte that leads to it
	lists  [][]int32 // by needle, from 1: the formulas filed under it
}

type trieNode struct {
	first, end int32 // its children
	fallback   int32 // its longest proper suffix in the trie
	ending     int32 // its longest suffix, itself included, that is a needle, or 0
	list       int32
}

func newFragments(needles map[string][]int32) *fragments {
	if len(needles) == 0 {
		return nil
	}
	type run struct {
		needles []string
		depth   int
	}
	f := &fragments{nodes: []trieNode{{}}, lists: [][]int32{nil}}
	runs, labels := []run{{slices.Sorted(maps.Keys(needles)), 0}}, []byte{0}
	for at := 0; at < len(runs); at++ {
		rest, depth := runs[at].needles, runs[at].depth
		if len(rest[0]) == depth {
			f.nodes[at].list, f.lists = int32(len(f.lists)), append(f.lists, needles[rest[0]])
			rest = rest[1:]
		}
		f.nodes[at].first = int32(len(runs))
		for len(rest) > 0 {
			n := 1
			for n < len(rest) && rest[n][depth] == rest[0][depth] {
				n++
			}
			runs, labels = append(runs, run{rest[:n], depth + 1}), append(labels, rest[0][depth])
			f.nodes, rest = append(f.nodes, trieNode{}), rest[n:]
		}
		f.nodes[at].end = int32(len(runs))
	}
	f.labels = string(labels)
	for at, parent := range f.nodes {
		for child := parent.first; child < parent.end; child++ {
			node := &f.nodes[child]
			if at > 0 {
				node.fallback = f.step(parent.fallback, labels[child])
			}
			if node.ending = f.nodes[node.fallback].ending; node.list > 0 {
				node.ending = child
			}
		}
	}
	return f
}

func (f *fragments) step(at int32, c byte) int32 {
	for {
		node := &f.nodes[at]
		if i := strings.IndexByte(f.labels[node.first:node.end], c); i >= 0 {
			return node.first + int32(i)
		} else if at == 0 {
			return 0
		}
		at = node.fallback
	}
}

func (f *fragments) appendHits(hits []int32, text string) []int32 {
	if f == nil {
		return hits
	}
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		text = values.Fold(text)
	}
	// A long text may hold one needle a million times.
	const short = 128
	var reported map[int32]bool
	if len(text) > short {
		reported = map[int32]bool{}
	}
	at := int32(0)
	for _, c := range []byte(text) {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		at = f.step(at, c)
		for end := f.nodes[at].ending; end > 0 && !reported[end]; end = f.nodes[f.nodes[end].fallback].ending {
			if hits = append(hits, f.lists[f.nodes[end].list]...); reported != nil {
				reported[end] = true
			}
		}
	}
	return hits
}
