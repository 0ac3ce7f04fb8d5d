package workload

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"tiersim/internal/config"
	"tiersim/internal/number"
	"tiersim/internal/textfile"
	"tiersim/sim/internal/core/pools"
)

// WritePins writes a pin list: a layer and an expert on each line, most used first.
func WritePins(w io.Writer, pins []pools.Key) error {
	text := []byte("layer,expert\n")
	for _, pin := range pins {
		text = fmt.Appendf(text, "%d,%d\n", pin.Layer, pin.ID)
	}
	_, err := w.Write(text)
	return err
}

// readCounts reads a pin list or an imatrix. It returns nil for anything else, which may be a trace.
func readCounts(path string, b *Binding) (*Profile, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	start, err := io.ReadAll(io.LimitReader(file, 16))
	var uses usage
	switch {
	case err != nil:
	case strings.HasPrefix(string(start), "GGUF"):
		uses, err = readImatrix(file, start, b)
	case isOldImatrix(start):
		err = errOldImatrix
	default:
		if text, notText := textfile.Read(path); notText == nil {
			uses, err = parsePins(string(text), b)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if uses == nil {
		return nil, nil
	}
	sum := sha256.Sum256(fmt.Append(nil, uses))
	return &Profile{Digest: hex.EncodeToString(sum[:]), uses: uses}, nil
}

// pinColumns says where a pin list has each value. count is -1 if the order of its lines ranks them.
type pinColumns struct {
	separator            string
	layer, expert, count int
	width                int
	// others is set if there are further columns, so that the file may yet be a trace.
	others bool
}

var (
	layerName  = regexp.MustCompile(`^(layer|block)(_?(id|idx|index))?$`)
	expertName = regexp.MustCompile(`^expert(_?(id|idx|index))?$`)
	tokenName  = regexp.MustCompile(`tok|pos|step|seq|req`)
	countName  = regexp.MustCompile(`^(counts?|uses|freq|frequency|activations)$`)
)

// pinHeader reads a line that names a layer, an expert, perhaps a count, and no token.
func pinHeader(line string) (pinColumns, bool) {
	for _, separator := range []string{",", ";", "\t", "|", " "} {
		names, named := cellsOf(line, separator), 0
		for i, name := range names {
			name, _, _ = strings.Cut(name, "(")
			names[i], named = config.Key(name), named+min(len(name), 1)
		}
		c := pinColumns{
			separator: separator, width: len(names), layer: slices.IndexFunc(names, layerName.MatchString),
			expert: slices.IndexFunc(names, expertName.MatchString), count: slices.IndexFunc(names, countName.MatchString),
		}
		c.others = named > 3 || named == 3 && c.count < 0
		// A sentence may have both words in it.
		if c.layer >= 0 && c.expert >= 0 && !slices.ContainsFunc(names, tokenName.MatchString) && (separator != " " || !c.others) {
			return c, true
		}
	}
	return pinColumns{}, false
}

// cellsOf splits a line, and leaves out the empty cells at its end.
func cellsOf(line, separator string) []string {
	const mostCells = 1 << 10
	if separator == " " {
		line = strings.Join(strings.Fields(line), " ")
	}
	cells := strings.SplitN(line, separator, mostCells)
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(strings.Trim(strings.TrimSpace(cell), `"'`))
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

// parsePins returns nil unless the text has a pin list's header.
func parsePins(text string, b *Binding) (usage, error) {
	const linesBeforeHeader, longestHeader = 20, 1 << 10
	var columns pinColumns
	var uses usage
	listed := map[pools.Key]int{}
	at := 0
	for line := range strings.Lines(text) {
		at++
		if own, isHeader := pinHeader(line[:min(len(line), longestHeader)]); isHeader && uses == nil {
			columns, uses = own, make(usage, len(b.Model.Layers))
			continue
		} else if uses == nil && at > linesBeforeHeader {
			return nil, nil
		} else if uses == nil || isHeader || strings.Trim(line, "-:|,;\"\t\n ") == "" || strings.HasPrefix(line, "# ") {
			continue
		}
		// A line's weight falls with its number, unless it has a count.
		pin, weight, err := columns.read(cellsOf(line, columns.separator), float64(len(text)-at), b)
		if columns.others && (listed[pin] > 0 || err != nil && len(listed) == 0) {
			return nil, nil
		}
		if err == nil && listed[pin] > 0 {
			err = fmt.Errorf("expert %d of layer %d is also on line %d: keep one; a trace needs a token column", pin.ID, pin.Layer, listed[pin])
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", at, err)
		}
		listed[pin] = at
		uses.add(int(pin.Layer), pin.ID, weight, b.Model.Experts)
	}
	if uses != nil && len(listed) == 0 {
		return nil, errors.New("the pin list is empty: give a layer and an expert on each line")
	}
	return uses, nil
}

func (c pinColumns) read(cells []string, weight float64, b *Binding) (pools.Key, float64, error) {
	if len(cells) > c.width || len(cells) <= max(c.layer, c.expert, c.count) {
		return pools.Key{}, 0, fmt.Errorf("it fills %d of the header's %d columns: correct or remove it", len(cells), c.width)
	}
	layer, err := number.Int(cells[c.layer])
	var expert int64
	if err == nil {
		expert, err = number.Int(cells[c.expert])
	}
	if err == nil && c.count >= 0 {
		weight, err = number.Float(cells[c.count])
	}
	switch m := b.Model; {
	case err != nil:
		err = fmt.Errorf("%w: correct or remove the line", err)
	case weight < 0:
		err = fmt.Errorf("the count %v is negative: correct or remove the line", weight)
	case layer < 0 || layer >= int64(len(m.Layers)) || m.Layers[layer].Expert.Bytes == 0:
		err = fmt.Errorf("%s has no experts in layer %d: give the list's model with --model", m.Name, layer)
	case expert < 0 || expert >= int64(m.Experts):
		err = fmt.Errorf("%s has experts 0 to %d, not %d: give the list's model with --model", m.Name, m.Experts-1, expert)
	}
	return pools.Key{Layer: int32(layer), ID: int32(expert)}, weight, err
}
