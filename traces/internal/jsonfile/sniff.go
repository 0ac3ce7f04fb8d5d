// Package jsonfile tells the JSON formats apart, and reads those that hold ids as
// numbers: objects that are rows or tokens, and one array of selections.
package jsonfile

import (
	"bytes"

	"tiersim/internal/tabular"
	"tiersim/traces/internal/input"
	"tiersim/traces/internal/responses"
)

// Sniff returns the name of a JSON file's format, or "" for a file that is not JSON. It reads
// the first record as far as a key that tells the format, and leaves faults for the reader to report.
func Sniff(in *input.File) string {
	if !startsAsJSON(in.TextHead) {
		return ""
	}
	s := sniffer{json: tabular.NewJSON(in.Text()), format: "jsonl"}
	for first := range s.json.Records() {
		if first == '[' {
			return "json"
		}
		s.search(false)
		break
	}
	return s.format
}

func startsAsJSON(head []byte) bool {
	for line := range bytes.Lines(head) {
		line = bytes.TrimSpace(line)
		if len(line) == 0 || bytes.IndexByte([]byte("#/`"), line[0]) >= 0 {
			continue
		}
		// A title may be in brackets too.
		return line[0] == '{' || line[0] == '[' && (len(line) == 1 || bytes.IndexByte([]byte("[{] "), line[1]) >= 0)
	}
	return false
}

type sniffer struct {
	json *tabular.JSON
	// format is the best guess so far.
	format string
}

// search reads a value until the format is certain, and reports whether it is.
func (s *sniffer) search(inEnvelope bool) bool {
	for key := range s.json.Members() {
		if s.searchMember(string(key), inEnvelope) {
			return true
		}
	}
	return false
}

func (s *sniffer) searchMember(key string, inEnvelope bool) bool {
	switch next := s.json.Peek(); {
	case tabular.Simplify(key) == "selections" && next == '[':
		s.format = "json"
		return true
	case key == responses.IDsKey && next == '"':
		var start []byte
		for part := range s.json.StringParts() {
			if start = append(start, part...); len(start) >= 4 {
				break
			}
		}
		if s.format = "sglang"; bytes.HasPrefix(start, []byte("k05V")) { // A .npy file starts so in base64.
			s.format = "vllm"
		}
		return true
	case key == "choices":
		s.format = "vllm"
	case key == "meta_info":
		s.format = "sglang"
	case isWrapper(key) && next == '[' && !inEnvelope:
		return true
	}
	if responses.IsEnvelope(key) {
		return s.search(true)
	}
	s.json.Skip()
	return false
}
