package config

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"tiersim/tiers/units"
)

type tier struct {
	Name     string          `yaml:"name" config:"required"`
	Capacity units.Bytes     `yaml:"capacity"`
	Rate     units.Bandwidth `yaml:"bandwidth"`
}

type machine struct {
	Name  string            `yaml:"name"`
	Depth int8              `yaml:"queue_depth"`
	Share float64           `yaml:"share"`
	Fast  bool              `yaml:"fast"`
	Wait  units.Nanoseconds `yaml:"wait"`
	FLOPs units.FLOPRate    `yaml:"flops"`
	Tiers []tier            `yaml:"tiers"`
}

func readText(t *testing.T, text string) (*Node, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("m.yaml", []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return ReadFile("m.yaml")
}

const (
	plainYAML = "name: a/b\ntiers:\n  - {name: x, capacity: 1 GB}\n"
	plainTree = "{name: a/b, tiers: [{name: x, capacity: 1 GB}]}"
)

func utf16Of(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }

var spellings = map[string]struct{ text, want string }{
	"plain":                 {text: plainYAML},
	"Windows":               {text: "\ufeff" + strings.ReplaceAll(plainYAML, "\n", "\r\n") + "\x1a"},
	"old Mac":               {text: strings.ReplaceAll(plainYAML, "\n", "\r")},
	"UTF-16":                {text: "\xff\xfe" + utf16Of(plainYAML)},
	"a fence":               {text: "\n```yaml\n" + plainYAML + "```\n"},
	"no-break spaces":       {text: "name:\u00a0a/b\u00a0\ntiers:\n\u00a0 -\u00a0{name: x,\u00a0capacity:\u00a01 GB}\n"},
	"one within a value":    {"name: a\u00a0b", "{name: a\u00a0b}"},
	"document marks":        {text: "---\n" + plainYAML + "---\n"},
	"other keys":            {"Queue-Depth: 2", "{queue_depth: 2}"},
	"JSON with tabs":        {text: "{\n\t\"name\":\t\"a\\/b\",\n\t\"tiers\": [{\"name\": \"x\", \"capacity\": \"1 GB\"},],\n}"},
	"JSON with comments":    {text: "// \"mine\"\n{/* a\nb */ \"name\": \"a/b\", // it's\n\"tiers\": [{\"name\": \"x\", \"capacity\": \"1 GB\"}]}"},
	"no comment in strings": {`{"name": "a//b/*c*/\\"}`, `{name: a//b/*c*/\}`},
	"a surrogate pair":      {`{"name": "\ud83d\ude00\u00e9"}`, "{name: 😀é}"},
	"a merge":               {"a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}", "{a: {x: 1, y: 2}, b: {y: 3, x: 1}}"},
	"64 deep":               {"a: " + nested(64), "{a: " + nested(64) + "}"},
}

func nested(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for name, c := range spellings {
		t.Run(name, func(t *testing.T) {
			if c.want == "" {
				c.want = plainTree
			}
			if root, err := readText(t, c.text); err != nil || root.String() != c.want {
				t.Fatalf("got %v, %v; want %s", root, err, c.want)
			}
		})
	}
}

// aliasBomb makes each of its levels ten times the last.
func aliasBomb(leaf string, levels int) string {
	text := "k0: &k0 " + leaf + "\n"
	for i := range levels {
		text += fmt.Sprintf("k%d: &k%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*k%d,", i), 10))
	}
	return text
}

var faults = []struct{ text, want string }{
	{"# nothing\n", "m.yaml: it is empty"},
	{"- a\n", "m.yaml:1: expected lines"},
	{"name: a\x00", "not a text file"},
	{utf16Of(plainYAML), "save it as UTF-8"},
	{"\nname: caf\xe9", "m.yaml:2: the line is not valid UTF-8"},
	{"name: a\n---\nname: b\n", "m.yaml:3: a second document"},
	{"name: a\nName: b\n", `m.yaml:2: "Name" was already given on line 1`},
	{"tiers:\n\t- a\n", "m.yaml:2: not valid YAML (found character that cannot start any token): indent with spaces"},
	{"Here it is:\n```\nname: a\n```\n", "remove the Markdown"},
	{`name: "C:\Users"`, "single quotes"},
	{"name: *.csv", "put quotes around"},
	{`{"name": "a"`, "not valid JSON"},
	{"name: {{a}}", "extra brackets"},
	{"<<: a", "alias of a mapping"},
	{"a: " + nested(65), "nested more than 64"},
	{"a: " + nested(20_000), "nested more than 64"},
	{"a: &a [*a]", "nested more than 64"},
	{aliasBomb("x", 12), "fewer aliases"},
	{aliasBomb(strings.Repeat("x", 10_000), 4), "fewer aliases"},
	{"a: [" + strings.Repeat("1,", mostNodes) + "]", "too many for settings"},

	{"```\n\nnmae: a\n```", `m.yaml:3: unknown key "nmae": did you mean "name"?`},
	{"{/*\n*/\"fast\": 3}", "m.yaml:2: fast: "},
	{"name:\n", "m.yaml:1: name: it has no value"},
	{"name: [a, b]", `under "sweep:"`},
	{"queue_depth: 200", "too large"},
	{"tiers:\n- name: x\n  capacity: 8G", `m.yaml:3: tiers.x.capacity: "8G" is ambiguous`},
	{"tiers: [{capacity: 1GB}]", `tiers.0: the key "name" is missing`},
	{"tiers: [{name: x, bandwidth: 2,4GB/s}]", "write a decimal point"},
	{"tiers: [{name:x}]", `a space after the colon: "name: x"`},
}

func TestFaultsNameTheirPlaceAndCause(t *testing.T) {
	for _, c := range faults {
		root, err := readText(t, c.text)
		if err == nil {
			err = root.Decode(new(machine))
		}
		if err == nil || !strings.HasPrefix(err.Error(), "m.yaml") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60q: got %v, want %q", c.text, err, c.want)
		}
	}
}

const fullYAML = "share: 0,5\nfast: yes\nwait: 2us\nflops: 1 TFLOPS\ntiers:\n  name: x\n  capacity: 2KiB\n  bandwidth: 1kB/s\n"

func TestDecodeAndLocate(t *testing.T) {
	root, err := Parse([]byte(fullYAML), Place{Source: "m.yaml"})
	if err != nil {
		t.Fatal(err)
	}
	m := machine{Depth: 4}
	if err := root.Decode(&m); err != nil || m.Depth != 4 || m.Share != 0.5 || !m.Fast || m.Wait != 2000 || m.FLOPs != 1e12 ||
		len(m.Tiers) != 1 || m.Tiers[0] != (tier{"x", 2048, 1000}) {
		t.Errorf("got %+v, %v", m, err)
	}
	if got := root.Locate(Invalid("tiers.capacity", "too small")).Error(); got != "m.yaml:7: tiers.capacity: too small" {
		t.Errorf("got %s", got)
	}
}

func TestChangesLeaveTheTreeAlone(t *testing.T) {
	one := NewScalar("1", Place{})
	root := NewMapping(Place{}).With("a", one).With("b", one)
	changed := root.With("A", NewScalar("2", Place{})).With("c", one).Without("b")
	if root.String() != "{a: 1, b: 1}" || changed.String() != "{a: 2, c: 1}" {
		t.Errorf("got %v and %v", root, changed)
	}
}

// FuzzSettings covers the parser, and the text of every unit.
func FuzzSettings(f *testing.F) {
	f.Add(fullYAML)
	for _, c := range spellings {
		f.Add(c.text)
	}
	for _, c := range faults {
		f.Add(c.text[:min(len(c.text), 200)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		var m machine
		root, err := Parse([]byte(text), Place{Source: "m.yaml"})
		if err == nil {
			err = root.Decode(&m)
		}
		if err != nil && !strings.HasPrefix(err.Error(), "m.yaml") {
			t.Fatalf("an error with no place: %v", err)
		}
		if err == nil && (m.Wait < 0 || m.FLOPs < 0 || len(m.Tiers) > 0 && (m.Tiers[0].Capacity < 0 || m.Tiers[0].Rate < 0)) {
			t.Fatalf("a negative quantity: %+v", m)
		}
	})
}
