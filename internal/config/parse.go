package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"tiersim/internal/textfile"
)

const (
	deepest = 64
	// These also stop aliases from multiplying a small file into a huge tree.
	mostNodes = 200_000
	mostText  = 32 << 20
)

// ReadFile reads a YAML or JSON file whose top level is a mapping.
func ReadFile(path string) (*Node, error) {
	data, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	number := 0
	for line := range bytes.Lines(data) {
		if number++; !utf8.Valid(line) {
			return nil, fmt.Errorf("%s: the line is not valid UTF-8: save the file as UTF-8", Place{Source: path, Line: number})
		}
	}
	return Parse(data, Place{Source: path, Dir: filepath.Dir(path)})
}

// Parse reads YAML or JSON text whose top level is a mapping.
func Parse(data []byte, from Place) (*Node, error) {
	root, err := ParseValue(data, from)
	if err != nil {
		return nil, err
	}
	if root.Kind != Mapping {
		return nil, root.Errorf("expected lines of the form \"key: value\"")
	}
	return root, nil
}

// ParseValue reads YAML or JSON text of any shape.
func ParseValue(data []byte, from Place) (*Node, error) {
	if err := checkSize(from, data); err != nil {
		return nil, err
	}
	data = tidy(data)
	decoder, documents := yaml.NewDecoder(bytes.NewReader(data)), &converter{from: from}
	var root *Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, syntaxError(from, data, err)
		}
		next, err := documents.convert(document.Content[0], 0)
		switch {
		case err != nil:
			return nil, err
		case next.Kind == Null:
		case root != nil:
			return nil, next.Errorf("a second document starts here: remove the \"---\", or split the file")
		default:
			root = next
		}
	}
	if root == nil {
		return nil, fmt.Errorf("%s: it is empty", from)
	}
	return root, nil
}

type converter struct {
	from Place
	// nodes and text count what was converted, in values and bytes.
	nodes, text int
}

func (c *converter) convert(source *yaml.Node, depth int) (*Node, error) {
	node := &Node{Place: c.from}
	if !c.from.isFlag() {
		node.Place.Line = source.Line
	}
	if c.nodes, c.text = c.nodes+1, c.text+len(source.Value); c.nodes > mostNodes || c.text > mostText {
		return nil, node.Errorf("more than %d values or %d MiB of text: use fewer aliases", mostNodes, mostText>>20)
	}
	if depth > deepest {
		return nil, node.Errorf("nested more than %d deep: flatten it", deepest)
	}
	switch source.Kind {
	case yaml.AliasNode:
		return c.convert(source.Alias, depth+1)
	case yaml.MappingNode:
		node.Kind = Mapping
		return node, c.fillMapping(node, source, depth)
	case yaml.SequenceNode:
		node.Kind = List
		for _, item := range source.Content {
			value, err := c.convert(item, depth+1)
			if err != nil {
				return nil, err
			}
			node.Items = append(node.Items, value)
		}
	default:
		node.Text = strings.TrimSpace(source.Value)
		if source.ShortTag() == "!!null" {
			node.Kind, node.Text = Null, ""
		}
	}
	return node, nil
}

func (c *converter) fillMapping(node *Node, source *yaml.Node, depth int) error {
	var merged []*Node
	firstLine := map[string]int{}
	for i := 0; i < len(source.Content); i += 2 {
		key := source.Content[i]
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		c.text += len(key.Value)
		value, err := c.convert(source.Content[i+1], depth+1)
		if err != nil {
			return err
		}
		if value.Place.Line != 0 {
			value.Place.Line = key.Line
		}
		switch line, again := firstLine[Key(key.Value)]; {
		case key.Kind != yaml.ScalarNode:
			return value.Errorf("a list or a mapping stands where a key belongs: remove the extra brackets")
		case key.ShortTag() == "!!merge" && value.Kind == List:
			merged = append(merged, value.Items...)
		case key.ShortTag() == "!!merge":
			merged = append(merged, value)
		case again:
			return value.Errorf("%.80q was already given on line %d: keep one", key.Value, line)
		default:
			firstLine[Key(key.Value)] = key.Line
			node.Keys, node.Items = append(node.Keys, key.Value), append(node.Items, value)
		}
	}
	for _, base := range merged {
		if base.Kind != Mapping {
			return base.Errorf("\"<<\" takes keys and values: give the alias of a mapping")
		}
		for i, key := range base.Keys {
			if _, given := firstLine[Key(key)]; !given {
				firstLine[Key(key)] = base.Place.Line
				node.Keys, node.Items = append(node.Keys, key), append(node.Items, base.Items[i])
			}
		}
	}
	return nil
}
