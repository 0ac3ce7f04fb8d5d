// Package responses reads the saved responses of vLLM and SGLang, which hold an array of ids in base64.
package responses

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"

	"codeberg.org/sbinet/npyio/npy"

	"tiersim/internal/tabular"
	"tiersim/traces/internal/input"
	"tiersim/traces/internal/numpy"
	"tiersim/traces/internal/spool"
	"tiersim/traces/internal/trace"
)

// A response is what an inference server returned for one request. Each of its choices is a sequence.
type response struct {
	json *tabular.JSON
	// encoded holds each choice's ids, in base64.
	encoded []*spool.File
	// prompt and completion count tokens; they are -1 if not given.
	prompt, completion int64
}

// IDsKey holds the ids in an engine's response.
const IDsKey = "routed_experts"

// IsEnvelope reports whether a key of a response leads towards the ids or the counts of tokens.
func IsEnvelope(key string) bool {
	return slices.Contains([]string{"choices", "meta_info", "sglext", "usage", "response", "body", "message", "outputs"}, key)
}

// Read adds the tokens of responses of vLLM or SGLang: one, a JSON array of them, or one to a line.
func Read(in *input.File, out *trace.Builder) (err error) {
	json := tabular.NewJSON(in.Text())
	for range json.Records() {
		r := &response{json: json, prompt: -1, completion: -1}
		if err = r.walk(); err == nil && json.Err() == nil {
			err = r.addTo(out)
		}
		for _, file := range r.encoded {
			file.Close()
		}
		if err != nil {
			break
		}
	}
	if err = cmp.Or(json.Err(), err); err != nil {
		return fmt.Errorf("line %d: %w", json.Line, err)
	}
	return nil
}

// walk reads a value, and takes from it what a response is made of.
func (r *response) walk() error {
	for key := range r.json.Members() {
		if err := r.readMember(string(key)); err != nil {
			return err
		}
	}
	return nil
}

func (r *response) readMember(key string) error {
	count := func(to *int64) (err error) {
		if cell := r.json.Cell(nil); !tabular.Null(cell) {
			if *to, err = tabular.Int(cell); err != nil || *to < 0 || *to > trace.MaxPosition {
				return fmt.Errorf("%s: %q is not a number of tokens", key, tabular.Clip(cell))
			}
		}
		return nil
	}
	switch {
	case key == IDsKey && r.json.Peek() == '"':
		if len(r.encoded) == 1<<10 {
			return errors.New("one response has over 1,024 choices: is it the right file?")
		}
		file := new(spool.File)
		r.encoded = append(r.encoded, file)
		for part := range r.json.StringParts() {
			if _, err := file.Write(part); err != nil {
				return err
			}
		}
	case key == "prompt_tokens":
		return count(&r.prompt)
	case key == "completion_tokens":
		return count(&r.completion)
	case IsEnvelope(key):
		return r.walk()
	default:
		r.json.Skip()
	}
	return nil
}

func (r *response) addTo(out *trace.Builder) error {
	if len(r.encoded) == 0 {
		return errors.New("the response has no routed_experts in base64: start the server with --enable-return-routed-experts, " +
			"and for SGLang also ask for return_routed_experts")
	}
	if r.prompt < 0 {
		out.Note("a response has no prompt_tokens, so all its tokens are read as decode")
	}
	for _, encoded := range r.encoded {
		if err := r.addChoice(encoded, out); err != nil {
			return err
		}
	}
	return nil
}

func (r *response) addChoice(encoded *spool.File, out *trace.Builder) error {
	data, err := spool.Store(input.Unpack(base64.NewDecoder(base64.StdEncoding, encoded.Section()), "base64", encoded.Size()))
	if err != nil {
		return fmt.Errorf("%s: %w", IDsKey, err)
	}
	defer data.Close()
	var magic [len(npy.Magic)]byte
	_, _ = data.ReadAt(magic[:], 0) // Data too short for it is no .npy.
	var ids *numpy.Array
	engine := "vLLM"
	if magic == npy.Magic {
		ids, err = numpy.ArrayIn(data.Section())
	} else {
		engine = "SGLang"
		ids, err = r.rawArray(data, out)
	}
	if err == nil {
		err = ids.Arrange(trace.TokenMajor)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", IDsKey, err)
	}
	// The last token is never run, so a completion of none would leave the prompt one short.
	if ids.Prompt = max(r.prompt, 0); ids.Prompt > ids.Size[trace.TokenAxis]+1 {
		return fmt.Errorf("%s covers %d tokens, fewer than the prompt's %d: save a response that has the ids of all its tokens",
			IDsKey, ids.Size[trace.TokenAxis], ids.Prompt)
	}
	out.Note("%s response: %d layers, top %d", engine, ids.Size[trace.LayerAxis], ids.Size[trace.RankAxis])
	return ids.AddTo(out)
}

// rawArray gives SGLang's int32s the shape of the model, which must fit the counts of tokens.
func (r *response) rawArray(data *spool.File, out *trace.Builder) (*numpy.Array, error) {
	model := out.Options.Model
	if model.Layers == 0 || model.TopK == 0 {
		return nil, errors.New("SGLang gives no shape for its ids: name the model with --model")
	}
	counted := r.prompt >= 0 && r.completion >= 0 && len(r.encoded) == 1
	for _, layers := range []int64{int64(model.Layers), int64(len(model.ExpertLayers))} {
		perToken := 4 * layers * int64(model.TopK)
		if perToken == 0 || data.Size()%perToken != 0 {
			continue
		}
		// Speculative decoding may run a few tokens past the last one that is kept.
		const overrun = 8
		if extra := data.Size()/perToken - (r.prompt + r.completion - 1); !counted || extra >= 0 && extra <= min(overrun, data.Size()/perToken/16+1) {
			return numpy.NewArray(data, "<i4", [3]int64{data.Size() / perToken, layers, int64(model.TopK)}), nil
		}
	}
	return nil, fmt.Errorf("its %d ids are not %d layers of top %d for each token that the response counts: is --model the one that was served?",
		data.Size()/4, model.Layers, model.TopK)
}
