package model

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	gguf "github.com/gpustack/gguf-parser-go"
)

const (
	// A GGUF file starts with this, a version, and the numbers of tensors and of keys.
	ggufMagic    = "GGUF"
	ggufPreamble = 4 + 4 + 8 + 8

	// The largest models have a few thousand tensors, and vocabularies of some 15 MiB.
	mostTensors     = 1 << 17
	mostHeaderBytes = 64 << 20
)

func isGGUF(path string) bool {
	// Reading from a pipe would take the bytes from the text reader.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	start, _ := readStart(path, int64(len(ggufMagic)))
	return string(start) == ggufMagic
}

func readStart(path string, most int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, most))
}

// A ggufHeader is the keys and the tensor table of a GGUF file, or of all its parts.
// Like hfConfig, it keeps the first fault in what is asked of it.
type ggufHeader struct {
	keys         gguf.GGUFMetadataKVs
	tensors      gguf.GGUFTensorInfos
	architecture string
	err          error
}

func readGGUFHeader(path string) (*ggufHeader, error) {
	parts := gguf.CompleteShardGGUFFilename(path)
	if parts == nil {
		parts = []string{path}
	}
	if err := checkParts(parts); err != nil {
		return nil, err
	}
	file, err := parseGGUF(path)
	if err != nil && strings.HasPrefix(err.Error(), "tensor data needs") {
		file, err = parseStartOfGGUF(path)
	}
	if err != nil {
		return nil, fmt.Errorf("the GGUF header is damaged or cut short (%w): download the file again", err)
	}
	h := &ggufHeader{keys: file.Header.MetadataKV, tensors: file.TensorInfos}
	h.architecture = h.text("general.architecture")
	if count := h.number("split.count", math.MaxInt32, 0); count > len(parts) {
		return nil, fmt.Errorf("it is one of %d parts, but its name does not lead to the others: name them like model-00001-of-%05[1]d.gguf", count)
	}
	if count := h.number("split.tensors.count", math.MaxInt32, len(h.tensors)); count != len(h.tensors) {
		return nil, fmt.Errorf("its parts hold %d tensors, not %d: they may come from different files, so download them again", len(h.tensors), count)
	}
	return h, h.err
}

// checkParts reads the first bytes of each part, since the parser bounds the tensor table only by the size of the file.
func checkParts(parts []string) error {
	var tensors uint64
	for _, part := range parts {
		start, err := readStart(part, ggufPreamble)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("the part %s is missing: put all %d parts in one folder", filepath.Base(part), len(parts))
		case err != nil:
			return err
		case len(start) < ggufPreamble || !strings.HasPrefix(string(start), ggufMagic):
			return fmt.Errorf("%s has no whole GGUF header: download it again", filepath.Base(part))
		}
		if version := binary.LittleEndian.Uint32(start[4:]); version != 2 && version != 3 {
			return fmt.Errorf("cannot read GGUF version %d, only little-endian versions 2 and 3: give the model's config.json", version)
		}
		count := binary.LittleEndian.Uint64(start[8:])
		if tensors += count; count > mostTensors || tensors > mostTensors {
			return fmt.Errorf("the GGUF header promises more than %d tensors, so it is damaged: download the file again", mostTensors)
		}
	}
	return nil
}

func parseGGUF(path string) (file *gguf.GGUFFile, err error) {
	// The parser reports some overflows by panicking.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	// Without the mapping it makes three system calls for each word of the vocabulary.
	return gguf.ParseGGUFFile(path, gguf.UseMMap(), gguf.SkipLargeMetadata(), gguf.UseMetadataReadBudget(mostHeaderBytes))
}

// parseStartOfGGUF reads a partial download. The parser wants the weights of a
// single file to be there, but not those of a split one, so it is shown a copy
// of the header as the first of two parts. checkTensors takes over its check.
func parseStartOfGGUF(path string) (*gguf.GGUFFile, error) {
	start, err := readStart(path, mostHeaderBytes)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "tiersim-gguf-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// A file merged from parts keeps this key, which would belie the name of the copy.
	start = bytes.Replace(start, []byte("split.count"), []byte("other.count"), 1)
	empty := make([]byte, ggufPreamble)
	copy(empty, start[:min(8, len(start))])
	first := filepath.Join(dir, "start-00001-of-00002.gguf")
	err = errors.Join(os.WriteFile(first, start, 0o600), os.WriteFile(filepath.Join(dir, "start-00002-of-00002.gguf"), empty, 0o600))
	if err != nil {
		return nil, err
	}
	return parseGGUF(first)
}

func (h *ggufHeader) fail(format string, args ...any) {
	h.err = cmp.Or(h.err, fmt.Errorf(format, args...))
}

func (h *ggufHeader) text(key string) string {
	entry, _ := h.keys.Get(key)
	text, _ := entry.Value.(string)
	return text
}

// number returns a count from 0 to most.
func (h *ggufHeader) number(key string, most, otherwise int) int {
	entry, ok := h.keys.Get(key)
	if !ok {
		return otherwise
	}
	switch v := reflect.ValueOf(entry.Value); {
	case v.CanUint() && v.Uint() <= uint64(most):
		return int(v.Uint())
	case v.CanInt() && v.Int() >= 0 && v.Int() <= int64(most):
		return int(v.Int())
	case v.Kind() == reflect.Struct:
		entry.Value = "a list"
	}
	h.fail("%s: %.40s is not a whole number from 0 to %d: the file is damaged, or of a variant that we cannot size", key, fmt.Sprint(entry.Value), most)
	return 1
}

// optional returns a key of the architecture, such as "expert_count".
func (h *ggufHeader) optional(key string, most, otherwise int) int {
	return h.number(h.architecture+"."+key, most, otherwise)
}

// need is optional for a key that must be there, and above 0.
func (h *ggufHeader) need(key string, most int) int {
	count := h.optional(key, most, 0)
	if count == 0 {
		h.fail("%s.%s is missing or 0, and the model cannot be sized without it: give its config.json", h.architecture, key)
	}
	return max(count, 1)
}
