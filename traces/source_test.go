package traces

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"tiersim/traces/internal/trace"
)

// layout spells the fields of a type down to their kinds, and leaves out the names of types.
func layout(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Slice:
		return "[]" + layout(t.Elem())
	case reflect.Struct:
		var fields []string
		for field := range t.Fields() {
			fields = append(fields, field.Name+" "+layout(field.Type))
		}
		return "{" + strings.Join(fields, "; ") + "}"
	}
	return t.Kind().String()
}

func TestInternalTypesAgree(t *testing.T) {
	for _, pair := range [][2]any{{Token{}, trace.Token{}}, {Options{}, trace.Options{}}} {
		if public, internal := layout(reflect.TypeOf(pair[0])), layout(reflect.TypeOf(pair[1])); public != internal {
			t.Errorf("public   %s\ninternal %s", public, internal)
		}
	}
	public := []int{MaxLayers, MaxExperts, int(Expert), int(KV), int(Tile), int(Decode), int(Prefill)}
	internal := []int{trace.MaxLayers, trace.MaxExperts, int(trace.Expert), int(trace.KV), int(trace.Tile), int(trace.Decode), int(trace.Prefill)}
	if !slices.Equal(public, internal) {
		t.Errorf("the constants are %v, and internally %v", public, internal)
	}
}
