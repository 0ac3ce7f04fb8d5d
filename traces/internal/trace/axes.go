package trace

import (
	"fmt"
	"slices"
	"strings"
)

// The axes of an array of ids.
const (
	TokenAxis = iota
	LayerAxis
	RankAxis
)

// An AxisOrder says what each of an array's three dimensions is.
type AxisOrder [3]int

var (
	TokenMajor = AxisOrder{TokenAxis, LayerAxis, RankAxis}
	LayerMajor = AxisOrder{LayerAxis, TokenAxis, RankAxis}
	axisNames  = [3]string{"token", "layer", "k"}
)

func (o AxisOrder) String() string {
	return axisNames[o[0]] + "-" + axisNames[o[1]] + "-" + axisNames[o[2]]
}

// ParseAxes reads an order of two or three axes, such as "layer-token-k". One that is left out comes last.
func ParseAxes(names string) (order AxisOrder, err error) {
	if names == "" {
		return TokenMajor, nil
	}
	var axes []int
	parts := strings.FieldsFunc(strings.ToLower(names), func(r rune) bool { return strings.ContainsRune("-,_ []", r) })
	for _, part := range parts {
		if axis := slices.Index(axisNames[:], strings.TrimSuffix(part, "s")); axis >= 0 && !slices.Contains(axes, axis) {
			axes = append(axes, axis)
		}
	}
	if len(axes) != len(parts) || len(axes) < 2 {
		return order, fmt.Errorf("axes %q: name token, layer and k once each, as in layer-token-k", names)
	}
	return AxisOrder(append(axes, TokenAxis+LayerAxis+RankAxis-axes[0]-axes[1])), nil
}
