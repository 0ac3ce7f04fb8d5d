package workload

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"tiersim/internal/number"
	"tiersim/internal/tabular"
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
			uses, err = parsePins(text, b)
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
	layer, expert, count int
	// others is set if there are further columns, so that the file may yet be a trace.
	others bool
}

var (
	layerName  = regexp.MustCompile(`^(layer|block)(id|idx|index)?$`)
	expertName = regexp.MustCompile(`^expert(id|idx|index)?$`)
	tokenName  = regexp.MustCompile(`tok|pos|step|seq|req`)
	countName  = regexp.MustCompile(`^(counts?|uses|freq|frequency|activations)$`)
)

// find reports whether a header names a layer, an expert, perhaps a count, and no token.
func (c *pinColumns) find(header []string, separator byte) bool {
	var names []string
	named := 0
	for _, name := range header {
		names, named = append(names, tabular.Simplify(name)), named+min(len(name), 1)
	}
	c.layer, c.expert = slices.IndexFunc(names, layerName.MatchString), slices.IndexFunc(names, expertName.MatchString)
	c.count = slices.IndexFunc(names, countName.MatchString)
	c.others = named > 3 || named == 3 && c.count < 0
	// A sentence may have both words in it.
	return c.layer >= 0 && c.expert >= 0 && !slices.ContainsFunc(names, tokenName.MatchString) && (separator != ' ' || !c.others)
}

// parsePins returns nil unless the text has a pin list's header.
func parsePins(text []byte, b *Binding) (usage, error) {
	var columns pinColumns
	table := tabular.NewTable(bytes.NewReader(text))
	if !table.FindHeader(columns.find) {
		return nil, nil
	}
	uses, listed := make(usage, len(b.Model.Layers)), map[pools.Key]int{}
	for line := range table.Lines() {
		cells := table.Row(line)
		if cells == nil {
			continue
		}
		pin, weight, err := columns.read(table, cells, b)
		if columns.others && (listed[pin] > 0 || err != nil && len(listed) == 0) {
			return nil, nil
		}
		if err == nil && listed[pin] > 0 {
			err = fmt.Errorf("expert %d of layer %d is also on line %d: keep one; a trace needs a token column", pin.ID, pin.Layer, listed[pin])
		}
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", table.Line, err)
		}
		if listed[pin] = table.Line; columns.count < 0 {
			// Without counts, a line's weight falls with its number.
			weight = float64(len(text) - table.Line)
		}
		uses.add(int(pin.Layer), pin.ID, weight, b.Model.Experts)
	}
	if err := table.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", table.Line, err)
	}
	if len(listed) == 0 {
		return nil, errors.New("the pin list is empty: give a layer and an expert on each line")
	}
	return uses, nil
}

func (c *pinColumns) read(table *tabular.Table, cells [][]byte, b *Binding) (pin pools.Key, weight float64, err error) {
	if cells, err = table.Fit(cells); err != nil {
		return pin, 0, err
	}
	cell := func(column int) string { return strings.Trim(string(cells[column]), "'") }
	layer, badLayer := number.Int(cell(c.layer))
	expert, badExpert := number.Int(cell(c.expert))
	if err = cmp.Or(badLayer, badExpert); err == nil && c.count >= 0 {
		weight, err = number.Float(cell(c.count))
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
