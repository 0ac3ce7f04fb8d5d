package table

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// AppendJSON appends a row to line as one JSON object, with no newline. JSON
// has no NaN or infinity, so those are null.
func AppendJSON(line []byte, columns []Column, cells []any) []byte {
	line = append(line, '{')
	for i, column := range columns {
		line = appendJSONCell(appendKey(line, i, column.Name), cells[i])
	}
	return append(line, '}')
}

func appendJSONCell(line []byte, cell any) []byte {
	switch cell := cell.(type) {
	case int64:
		return strconv.AppendInt(line, cell, 10)
	case float64:
		return appendFloat(line, cell)
	case bool:
		return strconv.AppendBool(line, cell)
	case string:
		return appendText(line, cell)
	case []string:
		line = append(line, '[')
		for i, text := range cell {
			if i > 0 {
				line = append(line, ',')
			}
			line = appendText(line, text)
		}
		return append(line, ']')
	case []Count:
		line = append(line, '{')
		for i, count := range cell {
			line = strconv.AppendInt(appendKey(line, i, count.Name), count.Value, 10)
		}
		return append(line, '}')
	}
	return append(line, "null"...)
}

func appendKey(line []byte, index int, key string) []byte {
	if index > 0 {
		line = append(line, ',')
	}
	return append(appendText(line, key), ':')
}

func appendText(line []byte, text string) []byte {
	if !strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return append(append(append(line, '"'), text...), '"')
	}
	buffer := bytes.NewBuffer(line)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(validText(text)) // A string always encodes.
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// appendFloat always writes a point or an exponent, so that readers give a column one type.
func appendFloat(line []byte, value float64) []byte {
	size := math.Abs(value)
	switch {
	case math.IsNaN(size) || math.IsInf(size, 0):
		return append(line, "null"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(line, value, 'e', -1, 64)
	}
	line = strconv.AppendFloat(line, value, 'f', -1, 64)
	if value == math.Trunc(value) {
		line = append(line, ".0"...)
	}
	return line
}
