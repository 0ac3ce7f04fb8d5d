package cli_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tiersim/internal/publicdata"
)

const root = "../.."

var (
	codeBlock = regexp.MustCompile("(?ms)^```(\\w*) ?(.*?)\n(.*?)^```")
	fileName  = regexp.MustCompile(`^# ([\w.-]+\.(?:yaml|csv|py))\n`)
	// Only these programs are started, so that a block that lacks its mark installs and downloads nothing.
	runnable   = regexp.MustCompile(`^(tiersim |go run \./(cmd/tiersim|benchmarks/)|(python3 )?benchmarks/)`)
	publicData = regexp.MustCompile(`\bdata:\w|\bdata get\b|TIERSIM_DATA|benchmarks/phone`)
	python     = regexp.MustCompile(`python3 |--policy-script`)

	link    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*)`)
	// GitHub makes an anchor of a heading by dropping these, and putting hyphens for spaces.
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readPage(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n")
}

func eachPage(t *testing.T, check func(t *testing.T, path, text string)) {
	pages, _ := filepath.Glob(root + "/docs/*.md")
	studies, _ := filepath.Glob(root + "/docs/studies/*.md")
	for _, page := range slices.Concat([]string{root + "/README.md"}, pages, studies) {
		t.Run(strings.TrimPrefix(page, root+"/"), func(t *testing.T) { check(t, page, readPage(t, page)) })
	}
}

// TestCommandsInDocs runs each page's sh and console blocks in order, in a folder of its own. A block that starts
// with a comment such as "# mine.yaml" becomes that file. A mark after the language holds a block back:
//
//	```console skip: needs Slurm    never runs
//	```console slow                 runs only with TIERSIM_LONG
//
// A block may need the files of earlier ones, so a page ends at the first that is too slow or lacks its public data.
func TestCommandsInDocs(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil {
		t.Skip("the commands are written for sh")
	}
	eachPage(t, func(t *testing.T, _, text string) {
		t.Parallel()
		dir := folderForPage(t)
		for _, at := range codeBlock.FindAllStringSubmatchIndex(text, -1) {
			language, mark, body := text[at[2]:at[3]], text[at[4]:at[5]], text[at[6]:at[7]]
			if language != "sh" && language != "console" {
				if name := fileName.FindStringSubmatch(body); name != nil {
					if err := os.WriteFile(filepath.Join(dir, name[1]), []byte(body), 0o644); err != nil {
						t.Fatal(err)
					}
				}
				continue
			}
			reason, skipped := strings.CutPrefix(mark, "skip: ")
			if !skipped {
				skipUnlessEquipped(t, dir, mark, body)
			}
			t.Run("line "+strconv.Itoa(1+strings.Count(text[:at[0]], "\n")), func(t *testing.T) {
				if skipped {
					t.Skip(reason)
				}
				for _, c := range commandsIn(language, body) {
					c.check(t, dir)
				}
			})
		}
	})
}

// folderForPage returns a new folder with links to what the docs' commands name in a clone.
func folderForPage(t *testing.T) string {
	dir := t.TempDir()
	clone, err := filepath.Abs(root)
	if err != nil {
		t.Fatal(err)
	}
	program, err := exec.LookPath("tiersim")
	if err != nil {
		t.Fatal(err)
	}
	for _, target := range []string{program, filepath.Join(clone, "docs"), filepath.Join(clone, "benchmarks")} {
		if err := os.Symlink(target, filepath.Join(dir, filepath.Base(target))); err != nil {
			t.Skip(err)
		}
	}
	return dir
}

func skipUnlessEquipped(t *testing.T, dir, mark, body string) {
	if mark == "slow" {
		publicdata.SkipUnlessLong(t)
	} else if mark != "" {
		t.Fatalf(`a block is marked %q: the marks are "slow" and "skip: REASON"`, mark)
	}
	inputs := body
	for _, word := range strings.Fields(body) {
		if scenario, err := os.ReadFile(filepath.Join(dir, word)); err == nil && filepath.Ext(word) == ".yaml" {
			inputs += string(scenario)
		}
	}
	if publicData.MatchString(inputs) && os.Getenv("TIERSIM_DATA") == "" {
		t.Skip("needs public data: set TIERSIM_DATA to the folder that holds it")
	}
	if _, err := exec.LookPath("python3"); err != nil && python.MatchString(body) {
		t.Skip("needs python3")
	}
}

// A docCommand is a line for the shell, and the lines of standard output that the page shows for it, if any.
type docCommand struct {
	line  string
	shown []string
}

// commandsIn parses a block. In sh, every line is a command. In console, "$ " starts one, and its output follows.
func commandsIn(language, body string) (commands []docCommand) {
	for _, line := range linesOf(strings.ReplaceAll(body, "\\\n", "")) {
		command, prompted := strings.CutPrefix(line, "$ ")
		if language == "console" && !prompted && len(commands) > 0 {
			last := &commands[len(commands)-1]
			last.shown = append(last.shown, line)
		} else if command != "" && !strings.HasPrefix(command, "#") {
			commands = append(commands, docCommand{line: command})
		}
	}
	return commands
}

func (c docCommand) check(t *testing.T, dir string) {
	if !runnable.MatchString(c.line) {
		t.Fatalf("%s\nis not a command of tiersim: write \"skip: REASON\" after the language of its block", c.line)
	}
	command := exec.CommandContext(t.Context(), "sh", "-c", strings.Replace(c.line, "go run ./cmd/tiersim", "tiersim", 1))
	command.Dir = dir
	if strings.HasPrefix(c.line, "go run ./benchmarks/") {
		command.Dir = root
	}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s\n%v\n%s%s", c.line, err, stdout, &stderr)
	}
	if shown := strings.Join(c.shown, "\n"); shown != "" && !shows(shown, string(stdout)) {
		t.Errorf("%s\nthe page shows:\n%s\nthe command prints:\n%s", c.line, shown, stdout)
	}
}

func linesOf(text string) []string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}

// shows tells whether a page shows an output truly. A line "..." stands for any lines, and a table may lack columns.
func shows(shown, output string) bool {
	wanted := linesOf(shown)
	pattern := "^"
	for _, line := range wanted {
		if line == "..." {
			pattern += `(?:.*\n)*`
		} else {
			pattern += regexp.QuoteMeta(line) + `\n`
		}
	}
	lines := linesOf(output)
	for _, table := range tablesIn(lines) {
		for _, excerpt := range tablesIn(wanted) {
			table.keepColumns(excerpt.cells(0))
		}
	}
	return regexp.MustCompile(pattern + "$").MatchString(strings.Join(lines, "\n") + "\n")
}

// A textTable is a line of headings, a rule with a run of dashes for each column, and the lines after them.
type textTable []string

var (
	rule   = regexp.MustCompile(`^-+(  -+)+$`)
	dashes = regexp.MustCompile(`-+`)
)

func tablesIn(lines []string) (tables []textTable) {
	for i := 1; i < len(lines); i++ {
		if rule.MatchString(lines[i]) {
			tables = append(tables, lines[i-1:])
		}
	}
	return tables
}

// cells returns a line's cells with their padding, or nil if the line does not keep to the columns.
func (table textTable) cells(row int) (cells []string) {
	if table[row] == "" {
		return nil
	}
	line := []rune(table[row] + strings.Repeat(" ", len(table[1])+2))
	for _, span := range dashes.FindAllStringIndex(table[1], -1) {
		if string(line[span[1]:span[1]+2]) != "  " {
			return nil
		}
		cells = append(cells, string(line[span[0]:span[1]]))
	}
	return cells
}

// keepColumns removes the table's other columns in place, provided that it has all of these, in order.
func (table textTable) keepColumns(wanted []string) {
	var columns []int
	for column, heading := range table.cells(0) {
		if len(columns) < len(wanted) && heading == wanted[len(columns)] {
			columns = append(columns, column)
		}
	}
	if len(wanted) == 0 || len(columns) < len(wanted) {
		return
	}
	var rows []string
	for row := 0; row < len(table) && table.cells(row) != nil; row++ {
		var kept []string
		for _, column := range columns {
			kept = append(kept, table.cells(row)[column])
		}
		rows = append(rows, strings.TrimRight(strings.Join(kept, "  "), " "))
	}
	copy(table, rows)
}

func TestShownOutputIsCompared(t *testing.T) {
	const output = "a title\n\nname  hits  time\n----  ----  ----\nlru    1.5  2 µs\nlfu    2.5  3 µs\nand a last note\n"
	for shown, want := range map[string]bool{
		output:                             true,
		"a title\n...":                     true,
		"a title":                          false,
		"...\na tit\n...":                  false,
		"...\nand a last note\n...":        true,
		"...\nand a last note\na title":    false,
		"...\nlfu    2.5  3 µs\n...":       true,
		"...\nlfu    2.6  3 µs\n...":       false,
		"...\nname  size\n----  ----\n...": false,
		"...\nname  time\n----  ----\nlru   2 µs\nlfu   3 µs\nand a last note": true,
		"...\nname  time\n----  ----\nlru   2 µs\nlfu   4 µs\nand a last note": false,
		"...\nname  time\n----  ----\nlfu   3 µs\nand a last note":             false,
	} {
		if got := shows(shown, output); got != want {
			t.Errorf("got %t for:\n%s", got, shown)
		}
	}
}

func TestLinksInDocs(t *testing.T) {
	eachPage(t, func(t *testing.T, path, text string) {
		for _, match := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			target, anchor := path, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Error(err)
			} else if anchor != "" && !slices.Contains(anchorsIn(readPage(t, target)), anchor) {
				t.Errorf("%s has no heading for #%s", target, anchor)
			}
		}
	})
}

func anchorsIn(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}
