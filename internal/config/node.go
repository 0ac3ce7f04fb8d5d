// Package config reads settings files into a tree that remembers where each
// value came from, so that any error can name the file and the line.
//
// A tree is never changed: With and Without return a new one that shares the rest.
package config

import (
	"fmt"
	"slices"
	"strings"
)

// A Place is where a value was given.
type Place struct {
	// Source is a file's path, or a flag such as "--cache".
	Source string
	// Line is 0 where the source has no lines.
	Line int
	// Dir is what a path in the value is relative to.
	Dir string
}

// String returns the place as errors give it.
func (p Place) String() string {
	if p.Line == 0 {
		return p.Source
	}
	return fmt.Sprintf("%s:%d", p.Source, p.Line)
}

func (p Place) isFlag() bool { return strings.HasPrefix(p.Source, "--") }

// Kind tells what a Node holds.
type Kind uint8

// The kinds of Node.
const (
	Scalar Kind = iota
	List
	Mapping
	Null
)

// A Node is a value in a settings tree.
type Node struct {
	Place Place
	Kind  Kind
	// Text is the value of a Scalar.
	Text string
	// Keys are those of a Mapping, as written.
	Keys []string
	// Items are the items of a List, or the values of a Mapping.
	Items []*Node
}

// NewScalar returns a single value.
func NewScalar(text string, place Place) *Node { return &Node{Place: place, Text: text} }

// NewMapping returns a mapping with no keys.
func NewMapping(place Place) *Node { return &Node{Place: place, Kind: Mapping} }

// Key returns the canonical spelling of a key: "N-CPU-MoE" is "n_cpu_moe".
func Key(key string) string {
	return keySeparators.Replace(strings.ToLower(strings.TrimSpace(key)))
}

var keySeparators = strings.NewReplacer("-", "_", " ", "_")

func (n *Node) index(key string) int {
	key = Key(key)
	return slices.IndexFunc(n.Keys, func(k string) bool { return Key(k) == key })
}

// Get returns the value of a key, or nil if n is nil or has no such key.
func (n *Node) Get(key string) *Node {
	if n == nil {
		return nil
	}
	if i := n.index(key); i >= 0 {
		return n.Items[i]
	}
	return nil
}

// With returns the mapping n with a key set.
func (n *Node) With(key string, value *Node) *Node {
	if i := n.index(key); i >= 0 {
		return n.WithItem(i, value)
	}
	changed := *n
	changed.Keys = append(slices.Clip(n.Keys), key)
	changed.Items = append(slices.Clip(n.Items), value)
	return &changed
}

// WithItem returns n with its item i replaced.
func (n *Node) WithItem(i int, value *Node) *Node {
	changed := *n
	changed.Items = slices.Clone(n.Items)
	changed.Items[i] = value
	return &changed
}

// Without returns the mapping n less a key.
func (n *Node) Without(key string) *Node {
	i := n.index(key)
	if i < 0 {
		return n
	}
	changed := *n
	changed.Keys = slices.Delete(slices.Clone(n.Keys), i, i+1)
	changed.Items = slices.Delete(slices.Clone(n.Items), i, i+1)
	return &changed
}

// String returns the value on one line.
func (n *Node) String() string {
	parts := make([]string, len(n.Items))
	for i, item := range n.Items {
		parts[i] = item.String()
		if n.Kind == Mapping {
			parts[i] = Key(n.Keys[i]) + ": " + parts[i]
		}
	}
	switch n.Kind {
	case List:
		return "[" + strings.Join(parts, ", ") + "]"
	case Mapping:
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return n.Text
}
