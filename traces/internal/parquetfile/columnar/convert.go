package columnar

import (
	"encoding/binary"
	"fmt"
	"math"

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

func (v *Values) reset() { v.Ints, v.Reals, v.Texts = v.Ints[:0], v.Reals[:0], v.Texts[:0] }

// A converter appends the count values of a page that has no dictionary. Texts point into the page.
type converter func(to *Values, page parquet.Page, count int)

func converterFor(stored parquet.Type, element *format.SchemaElement) (converter, Type, error) {
	// The library's type does not tell half floats from other pairs of bytes.
	if _, ok := element.LogicalType.Value.(*format.Float16Type); ok {
		return halves, Real, nil
	}
	var logical format.LogicalType
	if given := stored.LogicalType(); given != nil {
		logical = *given
	}
	unsigned := false
	switch annotation := logical.Value.(type) {
	case *format.DecimalType:
		return decimals(stored.Kind(), math.Pow10(int(annotation.Scale))), Real, nil
	case *format.IntType:
		unsigned = !annotation.IsSigned
	}
	switch stored.Kind() {
	case parquet.Boolean:
		return flags, Integer, nil
	case parquet.Int32, parquet.Int64:
		return integers(stored.Kind(), unsigned), Integer, nil
	case parquet.Float:
		return func(to *Values, page parquet.Page, count int) {
			data := page.Data()
			for _, value := range data.Float()[:count] {
				to.Reals = append(to.Reals, float64(value))
			}
		}, Real, nil
	case parquet.Double:
		return func(to *Values, page parquet.Page, count int) {
			data := page.Data()
			to.Reals = append(to.Reals, data.Double()[:count]...)
		}, Real, nil
	case parquet.ByteArray, parquet.FixedLenByteArray:
		return texts, Text, nil
	}
	return nil, 0, fmt.Errorf("its type is %v, which is neither a number nor text", stored)
}

func flags(to *Values, page parquet.Page, count int) {
	data := page.Data()
	bits := data.Boolean()
	for i := range count {
		to.Ints = append(to.Ints, int64(bits[i/8]>>(i%8)&1))
	}
}

func integers(kind parquet.Kind, unsigned bool) converter {
	return func(to *Values, page parquet.Page, count int) {
		data := page.Data()
		if kind == parquet.Int64 {
			to.Ints = append(to.Ints, data.Int64()[:count]...)
			return
		}
		for _, value := range data.Int32()[:count] {
			if unsigned {
				to.Ints = append(to.Ints, int64(uint32(value)))
			} else {
				to.Ints = append(to.Ints, int64(value))
			}
		}
	}
}

func texts(to *Values, page parquet.Page, count int) {
	data := page.Data()
	if page.Type().Kind() == parquet.FixedLenByteArray {
		all, size := data.FixedLenByteArray()
		for i := range count {
			to.Texts = append(to.Texts, all[i*size:(i+1)*size])
		}
		return
	}
	all, offsets := data.ByteArray()
	for i := range count {
		to.Texts = append(to.Texts, all[offsets[i]:offsets[i+1]])
	}
}

func halves(to *Values, page parquet.Page, count int) {
	texts(to, page, count)
	for _, raw := range to.Texts {
		to.Reals = append(to.Reals, float64(float16.Frombits(binary.LittleEndian.Uint16(raw)).Float32()))
	}
	to.Texts = to.Texts[:0]
}

func decimals(kind parquet.Kind, scale float64) converter {
	return func(to *Values, page parquet.Page, count int) {
		if kind == parquet.Int32 || kind == parquet.Int64 {
			integers(kind, false)(to, page, count)
		} else {
			texts(to, page, count)
		}
		for _, value := range to.Ints {
			to.Reals = append(to.Reals, float64(value)/scale)
		}
		// These are big-endian, in two's complement.
		for _, raw := range to.Texts {
			value := float64(int8(raw[0]))
			for _, digit := range raw[1:] {
				value = value*256 + float64(digit)
			}
			to.Reals = append(to.Reals, value/scale)
		}
		to.Ints, to.Texts = to.Ints[:0], to.Texts[:0]
	}
}
