package table

import (
	"hash/maphash"

	"tiersim/traces/internal/spool"
	"tiersim/traces/internal/trace"
)

// A streamKey names the rows that should each have a position of their own:
// those of one sequence label, layer and kind, and rank if each expert has a row.
type streamKey struct{ label, layerAndKind, rank int32 }

func (k streamKey) isExpert() bool {
	return trace.Kind(k.layerAndKind>>trace.KindShift) == trace.Expert
}

// A stream follows the positions of those rows through a file. A run is a stretch in which they rise.
type stream struct {
	last, least, most int64
	// steps counts the positions, and length those of the current run.
	steps, length int
	// run counts the times that this stream's position fell. shared is the label's shared run as of this stream's last row.
	run, shared int32
	// content is a hash of the last row.
	content uint64
	// opening holds the first positions.
	opening [6]int32
}

var contentSeed = maphash.MakeSeed()

// A survey counts how the positions of a table rise and fall in the file's order, which tells
// new sequences from shuffled rows and from vocabulary ids.
type survey struct {
	*ordering
	streams map[streamKey]*stream
	// shared numbers the current run of each label. The next begins when a stream in the current one falls.
	shared []int32
	// previous is the stream of the last record.
	previous *stream

	// Of all steps, falls counts those to a position that is no higher, and copies the falls that repeat the last row.
	steps, falls, copies int
	// unitRises counts rises by one, jumps those by more, and doubleFalls the falls that follow a fall.
	unitRises, jumps, doubleFalls int
	// grouped is set if neighbouring records made one row.
	grouped bool
	// unshared is set if the streams of a label do not fall together.
	unshared bool
	// firstStreams are the first two streams.
	firstStreams []*stream
}

func (o *ordering) newSurvey() *survey {
	return &survey{ordering: o, streams: map[streamKey]*stream{}, shared: make([]int32, len(o.labelNames))}
}

func (o *ordering) streamOf(words []int32) streamKey {
	key := streamKey{label: words[atSeq], layerAndKind: words[atRow] & trace.LayerAndKind}
	if o.ranked {
		key.rank = words[atRank]
	}
	return key
}

// add takes in the next record, and returns its stream.
func (s *survey) add(words []int32) *stream {
	key, at := s.streamOf(words), int64(s.sortPosition(words))
	current, known := s.streams[key]
	if !known {
		current = &stream{least: at, most: at, shared: s.shared[key.label]}
		s.streams[key] = current
		s.unshared = s.unshared || key.isExpert() && current.shared > 0
		if len(s.firstStreams) < 2 {
			s.firstStreams = append(s.firstStreams, current)
		}
	}
	if s.previous == current && at == current.last && s.joinsRecords() && !s.ranked {
		s.grouped = true
		return current
	}
	content := maphash.Bytes(contentSeed, spool.View[byte](words[atRow:]))
	if known {
		s.move(current, key.label, at, content == current.content, trace.Phase(words[atPhase]))
	}
	if current.steps < len(current.opening) {
		current.opening[current.steps] = words[atPosition]
	}
	current.last, current.content = at, content
	current.least, current.most = min(current.least, at), max(current.most, at)
	current.steps++
	current.length++
	s.steps++
	s.previous = current
	return current
}

func (s *survey) move(current *stream, label int32, at int64, sameContent bool, phase trace.Phase) {
	shared := &s.shared[label]
	switch {
	case at == current.last+1 || s.phaseFirst && at>>31 > current.last>>31:
		s.unitRises++
	case at > current.last:
		s.jumps++
	default:
		s.falls++
		if at == current.last && sameContent {
			s.copies++
		} else if at < current.last && current.length == 1 {
			s.doubleFalls++
		}
		current.run, current.length = current.run+1, 0
		if current.shared == *shared {
			*shared++
		}
	}
	// The last layer of a prompt has few rows, so it may join a new sequence without falling.
	if at > current.last && current.shared != *shared && phase == trace.Decode {
		s.unshared = true
	}
	current.shared = *shared
}

// shuffled reports whether the order of the rows says nothing of the order of the tokens.
func (s *survey) shuffled() bool {
	// Sequences go in even steps, of one or, if they were sampled, of more.
	uneven := s.jumps*3 > s.unitRises && (s.unitRises > 0 || s.falls*5 > s.steps)
	return s.falls > 0 && (uneven || s.doubleFalls*16 > s.steps)
}

// runsAreEqual reports whether all streams of a label have the same number of runs.
func (s *survey) runsAreEqual() bool {
	runs := make([]int32, len(s.shared))
	for key, current := range s.streams {
		if known := runs[key.label]; known != 0 && known != current.run+1 {
			return false
		}
		runs[key.label] = current.run + 1
	}
	return true
}

// looksLikeTokens reports whether the positions wander up and down alike in every layer, as vocabulary ids do.
func (s *survey) looksLikeTokens() bool {
	moves := s.unitRises + s.jumps + s.falls
	alike := len(s.firstStreams) < 2 || s.firstStreams[0].opening == s.firstStreams[1].opening
	return alike && s.falls*5 > moves && s.jumps*5 > moves && s.jumps > s.unitRises
}

// sparse reports whether most positions between the least and the largest are unused.
func (s *survey) sparse() bool {
	var span int64
	for _, current := range s.streams {
		span += current.most - current.least + 1
	}
	return span > 4*int64(s.steps)
}
