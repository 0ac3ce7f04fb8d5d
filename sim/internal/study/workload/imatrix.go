package workload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"

	gguf "github.com/gpustack/gguf-parser-go"

	"tiersim/traces"
)

// expertCounts matches the tensors that count each expert's tokens. A layer's gate, up and down all count the same.
var expertCounts = regexp.MustCompile(`^blk\.(\d{1,4})\.ffn_\w+_exps\.weight\.counts$`)

// isOldImatrix tells llama.cpp's format before GGUF, where two numbers come before the first tensor's name.
func isOldImatrix(start []byte) bool { return len(start) >= 12 && string(start[8:12]) == "blk." }

var errOldImatrix = errors.New("it is an imatrix in llama.cpp's old format, which does not count each expert's tokens: " +
	"make it again with a llama-imatrix that writes GGUF")

// readImatrix reads how often llama-imatrix saw each expert.
func readImatrix(file *os.File, start []byte, b *Binding) (usage, error) {
	header, err := parseImatrix(file.Name(), start)
	if err != nil {
		return nil, fmt.Errorf("the GGUF file is damaged or cut short (%w): copy or make it again", err)
	}
	m := b.Model
	uses, found := make(usage, len(m.Layers)), false
	for _, tensor := range header.TensorInfos {
		match := expertCounts.FindStringSubmatch(tensor.Name)
		if match == nil {
			continue
		}
		found = true
		layer, _ := strconv.Atoi(match[1]) // The pattern has only digits there.
		switch known := layer < len(m.Layers) && m.Layers[layer].Expert.Bytes > 0; {
		case !known && b.Sized:
			return nil, fmt.Errorf("it counts experts in layer %d, where %s has none: is it the imatrix of another model?", layer, m.Name)
		case !known || uses[layer] != nil:
			continue
		case tensor.Type != gguf.GGMLTypeF32:
			return nil, fmt.Errorf("%s is %v, not F32: make the imatrix again", tensor.Name, tensor.Type)
		case tensor.Elements() != uint64(m.Experts):
			return nil, fmt.Errorf("it counts %d experts a layer, but %s has %d: give the imatrix's model with --model", tensor.Elements(), m.Name, m.Experts)
		}
		counts := make([]float32, m.Experts)
		data := io.NewSectionReader(file, header.TensorDataStartOffset+int64(tensor.Offset), 4*int64(m.Experts))
		if err := binary.Read(data, binary.LittleEndian, counts); err != nil {
			return nil, fmt.Errorf("%s lies outside the file: copy or make the imatrix again", tensor.Name)
		}
		if uses[layer], err = shares(counts); err != nil {
			return nil, fmt.Errorf("%s: %w: make the imatrix again", tensor.Name, err)
		}
	}
	if !found {
		return nil, errors.New("it has no tensor like blk.0.ffn_up_exps.weight.counts: give the output of llama-imatrix for a model with experts")
	}
	if at := slices.IndexFunc(b.ExpertLayers, func(layer int) bool { return uses[layer] == nil }); at >= 0 {
		return nil, fmt.Errorf("it has no counts for layer %d, where %s has experts: is it the imatrix of another model?", b.ExpertLayers[at], m.Name)
	}
	return uses, nil
}

func parseImatrix(path string, start []byte) (header *gguf.GGUFFile, err error) {
	// The parser reports some overflows by panicking, and believes the count of tensors.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	const mostTensors, mostKeyBytes = 32 * traces.MaxLayers, 64 << 20
	if len(start) < 16 || binary.LittleEndian.Uint64(start[8:]) > mostTensors {
		return nil, errors.New("it has no likely number of tensors")
	}
	return gguf.ParseGGUFFile(path, gguf.UseMMap(), gguf.SkipLargeMetadata(), gguf.UseMetadataReadBudget(mostKeyBytes))
}

// shares scales a layer's counts to add up to 1, since llama.cpp may run its last layer for fewer tokens than the others.
func shares(counts []float32) ([]float64, error) {
	var total float64
	for _, count := range counts {
		if !(count >= 0) || math.IsInf(float64(count), 0) {
			return nil, fmt.Errorf("%v is no count", count)
		}
		total += float64(count)
	}
	if total == 0 {
		return nil, errors.New("every count is 0")
	}
	scaled := make([]float64, len(counts))
	for id, count := range counts {
		scaled[id] = float64(count) / total
	}
	return scaled, nil
}
