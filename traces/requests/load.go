package requests

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"tiersim/internal/suggest"
	"tiersim/internal/tabular"
	"tiersim/tiers/units"
	"tiersim/traces/internal/input"
	"tiersim/traces/internal/requestfile"
	"tiersim/traces/internal/spool"
)

const (
	// mostTokens keeps a request's context within 32 bits.
	mostTokens = 1 << 29
	// longestTrace is far from the end of the simulator's clock.
	longestTrace = 20 * 365 * 24 * 3600 * units.Second
)

func (o *Options) check() error {
	for _, name := range slices.Sorted(maps.Keys(o.Columns)) {
		if !slices.Contains(requestfile.Names[:], name) {
			return suggest.Unknown("column of a request trace", name, requestfile.Names[:])
		}
	}
	if o.BlockTokens < 0 || o.BlockTokens > mostTokens || o.TimeUnit < 0 {
		return fmt.Errorf("blocks of %d tokens and a time unit of %s: give 1 to %d tokens, and a time above zero", o.BlockTokens, o.TimeUnit, mostTokens)
	}
	return nil
}

// A loader gathers the requests of a workload's files.
type loader struct {
	Options
	trace  *Trace
	digest hash.Hash
	sizes  blockSizes
	// last is the time of the last request, and end the latest.
	last, end units.Nanoseconds
	disorder  bool
	// service counts the files that started the clock again. Each has blocks of its own.
	service           uint64
	empty, unanswered int64

	// These describe the file being read. fresh is set until its first request.
	layout  *requestfile.Layout
	dialect dialect
	clock   clock
	fresh   bool

	record []int32
	hashes [][]byte
}

func load(files *input.Set, options Options) (*Trace, error) {
	if err := options.check(); err != nil {
		return nil, input.Named(files.Name(), err)
	}
	trace := &Trace{info: Info{Name: files.Name()}, filed: new(spool.Log), start: math.MaxInt64}
	l := &loader{Options: options, trace: trace, digest: sha256.New(), sizes: newBlockSizes(options.BlockTokens)}
	var skipped []string
	for _, path := range files.Paths() {
		if err := files.With(path, l.read); err != nil {
			return nil, err
		}
		if l.layout == nil {
			skipped = append(skipped, filepath.Base(path))
		}
	}
	if len(skipped) == len(files.Paths()) {
		return nil, fmt.Errorf("%s: found no requests: give JSON Lines or a table with %s, or name those with --columns",
			files.Name(), strings.Join(requestfile.Names[:requestfile.Hashes], ", "))
	}
	if err := l.finish(); err != nil {
		return nil, fmt.Errorf("%s: %w", files.Name(), err)
	}
	if len(skipped) > 0 {
		l.note("files skipped, as not requests: %d, such as %s", len(skipped), skipped[0])
	}
	return trace, nil
}

func (l *loader) note(format string, args ...any) {
	if info, note := &l.trace.info, fmt.Sprintf(format, args...); !slices.Contains(info.Notes, note) {
		info.Notes = append(info.Notes, note)
	}
}

// read adds the requests of a file. If the file holds none, it leaves layout nil.
func (l *loader) read(file *input.File) error {
	if l.layout = requestfile.Recognise(file.TextHead, l.Columns); l.layout == nil {
		return nil
	}
	for column, name := range requestfile.Names {
		given, optional := l.Columns[name], column == int(requestfile.Time) || column == int(requestfile.Hashes)
		if l.layout.Names[column] != "" || optional && given == "none" || column == int(requestfile.Hashes) && given == "" {
			continue
		}
		cure := fmt.Sprintf("name it with --columns %s=NAME", name)
		if column == int(requestfile.Time) {
			cure += ", or let all requests arrive at once with --columns timestamp=none"
		}
		return fmt.Errorf("no column %s among %q: %s", cmp.Or(given, name), tabular.Clip(strings.Join(l.layout.All, ", ")), cure)
	}
	info := &l.trace.info
	if l.dialect, l.fresh = dialectOf(l.layout), true; info.Format != "" && info.Format != l.dialect.name {
		return fmt.Errorf("it is a %s trace among %s ones: replay one kind at a time", l.dialect.name, info.Format)
	}
	info.Format, l.clock = l.dialect.name, newClock(l.layout, l.dialect, l.TimeUnit)
	err := l.layout.Walk(file.Text(), l.add)
	if l.clock.numbers {
		l.note("timestamps read as %s", l.clock.unitName())
	}
	return err
}

func (l *loader) tokens(row *requestfile.Row, column requestfile.Column) (int, error) {
	count, err := tabular.Int(row[column])
	if err == nil && (count < 0 || count > mostTokens) {
		err = fmt.Errorf("%d is not between 0 and %d", count, mostTokens)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w: give a count of tokens, or remove the row", l.layout.Names[column], err)
	}
	return int(count), nil
}

func (l *loader) add(row *requestfile.Row) error {
	input, inputErr := l.tokens(row, requestfile.Input)
	output, outputErr := l.tokens(row, requestfile.Output)
	if err := cmp.Or(inputErr, outputErr); err != nil {
		return err
	}
	arrival, err := l.clock.read(row[requestfile.Time])
	if err != nil {
		return fmt.Errorf("%s: %w", l.layout.Names[requestfile.Time], err)
	}
	if input == 0 {
		l.empty++
		return nil
	}
	if output == 0 {
		l.unanswered++
	}
	l.place(arrival)
	info := &l.trace.info
	l.record = append(appendWide(appendWide(l.record[:0], uint64(arrival)), uint64(info.Requests)), int32(input), int32(output))
	if err := l.addBlocks(row[requestfile.Hashes]); err != nil {
		return fmt.Errorf("%s: %w", l.layout.Names[requestfile.Hashes], err)
	}
	l.sizes.count(input, len(l.hashes))
	info.Requests, info.Blocks = info.Requests+1, info.Blocks+int64(len(l.hashes))
	info.InputTokens, info.OutputTokens = info.InputTokens+int64(input), info.OutputTokens+int64(output)
	info.LongestContext = max(info.LongestContext, input+output)
	l.digest.Write(spool.View[byte](l.record))
	return l.trace.filed.Append(l.record)
}

// place notes where an arrival lies among the others.
func (l *loader) place(arrival units.Nanoseconds) {
	if l.trace.info.Requests > 0 && arrival < l.last {
		// The public traces each number their blocks from 0, so equal numbers in two of them mean nothing.
		if l.disorder = true; l.fresh && arrival <= l.trace.start+(l.end-l.trace.start)/2 {
			l.service++
		}
	}
	l.last, l.end, l.trace.start, l.fresh = arrival, max(l.end, arrival), min(l.trace.start, arrival), false
}

// addBlocks names each block by its hash and its parent's name, since not every trace chains its hashes.
func (l *loader) addBlocks(cell []byte) (err error) {
	if l.hashes = l.hashes[:0]; tabular.Null(cell) {
		return nil
	}
	if l.hashes, err = tabular.Values(l.hashes, cell, false); err != nil {
		return fmt.Errorf("%w: give the prompt's blocks as [1, 2, 3]", err)
	}
	name := scramble(l.service + 1)
	for _, spelt := range l.hashes {
		if string(spelt) == "..." || tabular.Null(spelt) {
			return fmt.Errorf("%q stands in the list for hashes that are lost: save the list whole", spelt)
		}
		if id, ok := tabular.Digits(spelt); ok {
			name += uint64(id)
		} else {
			for _, c := range spelt {
				name = scramble(name + uint64(c))
			}
		}
		name = scramble(name)
		l.record = appendWide(l.record, name)
	}
	return nil
}

// scramble is the output function of SplitMix64: one to one, so siblings never share a name.
func scramble(x uint64) uint64 {
	x += 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

func (l *loader) finish() (err error) {
	trace, info := l.trace, &l.trace.info
	if info.Requests == 0 {
		return errors.New("it has no request with a prompt: is it the whole file?")
	}
	if info.Duration = l.end - trace.start; info.Duration > longestTrace {
		return errors.New("its timestamps span over 20 years: look for a stray one, or set requests.time_unit")
	}
	summary := fmt.Sprintf("%s, %d requests over %.6g s", info.Format, info.Requests, info.Duration.Seconds())
	if info.Blocks == 0 {
		summary += ", with no block hashes and so no prefix reuse"
	} else {
		var misfits int64
		if info.BlockTokens, misfits, err = l.sizes.choose(l.dialect.blockTokens); err != nil {
			return err
		}
		if summary += fmt.Sprintf(", in blocks of %d tokens", info.BlockTokens); misfits > 0 {
			l.note("requests whose number of hashes does not match their length: %d", misfits)
		}
	}
	info.Notes = slices.Insert(info.Notes, 0, summary)
	info.Digest = fmt.Sprintf("%x", l.digest.Sum(fmt.Append(nil, info.BlockTokens)))
	if l.empty > 0 {
		l.note("requests left out, as they have no prompt: %d", l.empty)
	}
	if l.unanswered > 0 {
		l.note("requests with no output, of which only the prompt is read: %d", l.unanswered)
	}
	if l.service > 0 && info.Blocks > 0 {
		l.note("files that start the clock again, and so share no blocks with those before: %d", l.service)
	}
	if trace.arriving = trace.filed; !l.disorder {
		return nil
	}
	l.note("the requests are not in order of time: a timed run sorts them, and --hits-only does not")
	trace.arriving = new(spool.Log)
	return spool.Sorted(trace.filed, func(record []int32) spool.Key { return spool.Key{High: wide(record, timeAt)} }, trace.arriving.Append)
}
