package columnar

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/x448/float16"
)

// A Type is what a column's values are read as.
type Type int

// The types. Flags are the integers 0 and 1.
const (
	Integer Type = iota
	Real
	Text
)

// Values holds values in the one slice that their Type uses.
type Values struct {
	Ints  []int64
	Reals []float64
	Texts [][]byte
}

// read replaces the values with the first count of a page that has no dictionary. Texts point into the page.
func (v *Values) read(page parquet.Page, count int, convert converter) {
	v.Ints, v.Reals, v.Texts = v.Ints[:0], v.Reals[:0], v.Texts[:0]
	switch data := page.Data(); page.Type().Kind() {
	case parquet.Boolean:
		for i := range count {
			v.Ints = append(v.Ints, int64(data.Boolean()[i/8]>>(i%8)&1))
		}
	case parquet.Int32:
		v.Ints = widen(v.Ints, data.Int32()[:count])
	case parquet.Int64:
		v.Ints = append(v.Ints, data.Int64()[:count]...)
	case parquet.Float:
		v.Reals = widen(v.Reals, data.Float()[:count])
	case parquet.Double:
		v.Reals = append(v.Reals, data.Double()[:count]...)
	case parquet.FixedLenByteArray:
		all, size := data.FixedLenByteArray()
		v.Texts = slices.AppendSeq(v.Texts, slices.Chunk(all[:count*size], size))
	default:
		all, offsets := data.ByteArray()
		for i := range count {
			v.Texts = append(v.Texts, all[offsets[i]:offsets[i+1]])
		}
	}
	if convert != nil {
		convert(v)
	}
}

func widen[Wide int64 | float64, Narrow int32 | float32](wide []Wide, values []Narrow) []Wide {
	for _, value := range values {
		wide = append(wide, Wide(value))
	}
	return wide
}

// A converter turns values as they are stored into what they stand for. It is nil if those are the same.
type converter func(*Values)

func converterFor(stored parquet.Type, element *format.SchemaElement) (converter, Type, error) {
	// The library's type does not tell half floats from other pairs of bytes.
	if _, ok := element.LogicalType.Value.(*format.Float16Type); ok {
		return halves, Real, nil
	}
	switch annotation := cmp.Or(stored.LogicalType(), new(format.LogicalType)).Value.(type) {
	case *format.DecimalType:
		return decimals(math.Pow10(int(annotation.Scale))), Real, nil
	case *format.IntType:
		if !annotation.IsSigned && stored.Kind() == parquet.Int32 {
			return unsigned, Integer, nil
		}
	}
	switch stored.Kind() {
	case parquet.Boolean, parquet.Int32, parquet.Int64:
		return nil, Integer, nil
	case parquet.Float, parquet.Double:
		return nil, Real, nil
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return nil, Text, nil
	}
	return nil, 0, fmt.Errorf("its type is %v, which is neither a number nor text", stored)
}

func unsigned(v *Values) {
	for i, value := range v.Ints {
		v.Ints[i] = int64(uint32(value))
	}
}

func halves(v *Values) {
	for _, raw := range v.Texts {
		v.Reals = append(v.Reals, float64(float16.Frombits(binary.LittleEndian.Uint16(raw)).Float32()))
	}
	v.Texts = v.Texts[:0]
}

func decimals(scale float64) converter {
	return func(v *Values) {
		for _, value := range v.Ints {
			v.Reals = append(v.Reals, float64(value)/scale)
		}
		// These are big-endian, in two's complement.
		for _, raw := range v.Texts {
			value := float64(int8(raw[0]))
			for _, digit := range raw[1:] {
				value = value*256 + float64(digit)
			}
			v.Reals = append(v.Reals, value/scale)
		}
		v.Ints, v.Texts = v.Ints[:0], v.Texts[:0]
	}
}
