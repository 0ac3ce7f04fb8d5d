package table

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"math"
)

// A cell is packed as a tag, which is its Type or one of these, and then its value.
const (
	nullTag = iota + byte(Counts) + 1
	trueTag
)

// Pack appends a row in a compact form that loses nothing, unlike JSON, which has no infinity.
func Pack(data []byte, cells ...any) []byte {
	text := func(s string) { data = append(binary.AppendUvarint(data, uint64(len(s))), s...) }
	data = binary.AppendUvarint(data, uint64(len(cells)))
	for _, cell := range cells {
		switch cell := cell.(type) {
		case int64:
			data = binary.AppendVarint(append(data, byte(Int)), cell)
		case float64:
			data = binary.LittleEndian.AppendUint64(append(data, byte(Float)), math.Float64bits(cell))
		case bool:
			if data = append(data, byte(Bool)); cell {
				data[len(data)-1] = trueTag
			}
		case string:
			data = append(data, byte(String))
			text(cell)
		case []string:
			data = binary.AppendUvarint(append(data, byte(Strings)), uint64(len(cell)))
			for _, item := range cell {
				text(item)
			}
		case []Count:
			data = binary.AppendUvarint(append(data, byte(Counts)), uint64(len(cell)))
			for _, count := range cell {
				text(count.Name)
				data = binary.AppendVarint(data, count.Value)
			}
		case nil:
			data = append(data, nullTag)
		default:
			panic("a cell has a type that no column takes")
		}
	}
	return data
}

// Unpack reads a row that Pack wrote.
func Unpack(from *bufio.Reader) ([]any, error) {
	u := unpacker{from: from}
	cells := make([]any, u.length())
	for i := range cells {
		cells[i] = u.cell()
	}
	return cells, u.err
}

// An unpacker keeps its first error, and reads zeros after it.
type unpacker struct {
	from *bufio.Reader
	err  error
}

var errNotPacked = errors.New("not a packed row")

func (u *unpacker) fail(err error) {
	if u.err == nil {
		u.err = err
	}
}

func (u *unpacker) length() int {
	const most = 1 << 24
	length, err := binary.ReadUvarint(u.from)
	if u.fail(err); length > most {
		u.fail(errNotPacked)
	}
	if u.err != nil {
		return 0
	}
	return int(length)
}

func (u *unpacker) bytes(length int) []byte {
	data := make([]byte, length)
	_, err := io.ReadFull(u.from, data)
	u.fail(err)
	return data
}

func (u *unpacker) integer() int64 {
	value, err := binary.ReadVarint(u.from)
	u.fail(err)
	return value
}

func (u *unpacker) text() string { return string(u.bytes(u.length())) }

func (u *unpacker) cell() any {
	tag, err := u.from.ReadByte()
	u.fail(err)
	switch tag {
	case nullTag:
	case byte(Int):
		return u.integer()
	case byte(Float):
		return math.Float64frombits(binary.LittleEndian.Uint64(u.bytes(8)))
	case byte(Bool), trueTag:
		return tag == trueTag
	case byte(String):
		return u.text()
	case byte(Strings):
		items := make([]string, u.length())
		for i := range items {
			items[i] = u.text()
		}
		return items
	case byte(Counts):
		counts := make([]Count, u.length())
		for i := range counts {
			counts[i] = Count{u.text(), u.integer()}
		}
		return counts
	default:
		u.fail(errNotPacked)
	}
	return nil
}
