package columnar

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// mostValues bounds a list.
const mostValues = 1 << 20

var (
	errNullElement = errors.New("the list has a null in it")
	errLongList    = fmt.Errorf("a list has over %d values", mostValues)
)

// A Column reads one column, row by row.
type Column struct {
	Type Type
	// List is set if a row holds a list.
	List bool
	// Values holds the loaded values, which Next returns ranges of.
	Values

	file    *File
	leaf    int
	convert converter
	// present is the definition level of a value, and element that of a list's element, which may be null.
	present, element byte

	group int
	pages parquet.Pages
	page  parquet.Page
	// dictionary holds the current chunk's, if converted is set.
	dictionary Values
	converted  bool

	// A row may go on in the next page, so what is left of one page stays before the levels of the next.
	repeats, defines []byte
	// nulls is set if a list may have a null in it.
	nulls bool
	// level and value are where the next row starts.
	level, value int
	fresh        Values
}

// Next returns the range of the next row's values, or io.EOF. A null row has none.
func (c *Column) Next() (from, to int, null bool, err error) {
	for c.level == len(c.defines) {
		if err := c.load(); err != nil {
			return 0, 0, false, err
		}
	}
	from = c.value
	if first := c.defines[c.level]; !c.List || first < c.element {
		c.level++
		if first == c.present {
			c.value++
		}
		return from, c.value, first != c.present && (!c.List || first+1 < c.element), nil
	}
	length, err := c.listLength()
	if err != nil {
		return 0, 0, false, err
	}
	if c.nulls && c.element < c.present && bytes.IndexByte(c.defines[c.level:c.level+length], c.element) >= 0 {
		return 0, 0, false, errNullElement
	}
	from = c.value
	c.level, c.value = c.level+length, c.value+length
	if c.value > len(c.Ints)+len(c.Reals)+len(c.Texts) {
		return 0, 0, false, damaged("a list has more levels than values")
	}
	return from, c.value, false, nil
}

// Uniform tells whether the next n lists are loaded, and all have one length above 0, with no null.
func (c *Column) Uniform(n int) bool {
	if c.level >= len(c.repeats) {
		return false
	}
	repeats := c.repeats[c.level:]
	length := 1 + bytes.IndexByte(repeats[1:], 0)
	all := n * length
	return length > 0 && length <= mostValues && all < len(repeats) && c.value+all <= len(c.Ints)+len(c.Reals)+len(c.Texts) &&
		repeats[0] == 0 && bytes.Equal(repeats[:all+1-length], repeats[length:all+1]) &&
		bytes.Count(c.defines[c.level:c.level+all], []byte{c.present}) == all
}

// Lists is Next for n lists, which must be Uniform if they are several.
func (c *Column) Lists(n int) (from, to int, err error) {
	from, to, _, err = c.Next()
	c.Skip((n - 1) * (to - from))
	return from, from + n*(to-from), err
}

// Enumerate makes a column of text read as the index of each value among words, or -1. Call it before reading.
func (c *Column) Enumerate(words ...string) {
	c.Type, c.convert = Integer, func(to *Values) {
		for _, text := range to.Texts {
			to.Ints = append(to.Ints, int64(slices.Index(words, string(text))))
		}
		to.Texts = to.Texts[:0]
	}
}

// Required reports whether every row has exactly one value.
func (c *Column) Required() bool { return c.present == 0 }

// Loaded returns some of the next rows of a required column of integers, or io.EOF. It is faster than Next.
func (c *Column) Loaded() ([]int64, error) {
	for c.level == len(c.defines) {
		if err := c.load(); err != nil {
			return nil, err
		}
	}
	return c.Ints[c.value:], nil
}

// Skip moves past values that are loaded.
func (c *Column) Skip(values int) { c.level, c.value = c.level+values, c.value+values }

// listLength finds the end of the next row, loading pages until it shows.
func (c *Column) listLength() (int, error) {
	for {
		length := 1 + bytes.IndexByte(c.repeats[c.level+1:], 0)
		found := length > 0
		if !found {
			length = len(c.repeats) - c.level
		}
		if length > mostValues {
			return 0, errLongList
		}
		if found {
			return length, nil
		}
		if err := c.load(); errors.Is(err, io.EOF) {
			return length, nil
		} else if err != nil {
			return 0, err
		}
	}
}

// load reads the next page.
func (c *Column) load() (err error) {
	defer guard(&err)
	page, err := c.nextPage()
	if err != nil {
		return err
	}
	c.repeats, c.defines = drop(c.repeats, c.level), drop(c.defines, c.level)
	c.Ints, c.Reals, c.Texts = drop(c.Ints, c.value), drop(c.Reals, c.value), drop(c.Texts, c.value)
	for i, kept := range c.Texts {
		c.Texts[i] = bytes.Clone(kept)
	}
	c.level, c.value = 0, 0
	parquet.Release(c.page)
	c.page = page

	levels := int(page.NumValues())
	if levels > mostPageValues {
		return damaged("a page has more values than its header says")
	}
	start := len(c.defines)
	if c.present == 0 {
		c.defines = append(c.defines, make([]byte, levels)...)
	} else {
		c.defines = append(c.defines, page.DefinitionLevels()[:levels]...)
	}
	if c.List {
		c.repeats = append(c.repeats, page.RepetitionLevels()[:levels]...)
	}
	// A list that is too long is refused before its values take up room.
	for rest := c.repeats; len(rest) > mostValues; rest = rest[mostValues:] {
		if bytes.IndexByte(rest[:mostValues+1], 0) < 0 {
			return errLongList
		}
	}
	c.nulls = bytes.IndexByte(c.defines, c.element) >= 0
	c.appendValues(page, bytes.Count(c.defines[start:], []byte{c.present}))
	return nil
}

func drop[T any](values []T, n int) []T {
	return values[:copy(values, values[min(n, len(values)):])]
}

func (c *Column) appendValues(page parquet.Page, count int) {
	if count == 0 {
		return
	}
	dictionary := page.Dictionary()
	if dictionary == nil {
		c.fresh.read(page, count, c.convert)
		c.Ints, c.Reals, c.Texts = append(c.Ints, c.fresh.Ints...), append(c.Reals, c.fresh.Reals...), append(c.Texts, c.fresh.Texts...)
		return
	}
	if !c.converted {
		c.dictionary.read(dictionary.Page(), dictionary.Len(), c.convert)
		c.converted = true
	}
	data := page.Data()
	switch indexes := data.Int32()[:count]; c.Type {
	case Integer:
		c.Ints = gather(c.Ints, c.dictionary.Ints, indexes)
	case Real:
		c.Reals = gather(c.Reals, c.dictionary.Reals, indexes)
	default:
		c.Texts = gather(c.Texts, c.dictionary.Texts, indexes)
	}
}

func gather[T any](values, dictionary []T, indexes []int32) []T {
	start := len(values)
	values = slices.Grow(values, len(indexes))[:start+len(indexes)]
	added := values[start:]
	for len(indexes) >= 4 && len(added) >= 4 {
		added[0], added[1], added[2], added[3] = dictionary[indexes[0]], dictionary[indexes[1]], dictionary[indexes[2]], dictionary[indexes[3]]
		added, indexes = added[4:], indexes[4:]
	}
	for i, index := range indexes {
		added[i] = dictionary[index]
	}
	return values
}

func (c *Column) nextPage() (parquet.Page, error) {
	for {
		if c.pages != nil {
			page, err := c.pages.ReadPage()
			if err == nil {
				return page, nil
			}
			if !errors.Is(err, io.EOF) {
				return nil, damaged(err)
			}
			_ = c.pages.Close() // It only gives buffers back.
			c.pages = nil
		}
		groups := c.file.RowGroups()
		if c.group == len(groups) {
			return nil, io.EOF
		}
		if groups[c.group].NumRows() > 0 {
			if err := c.file.checkPages(&c.file.Metadata().RowGroups[c.group].Columns[c.leaf].MetaData); err != nil {
				return nil, err
			}
			c.pages, c.converted = groups[c.group].ColumnChunks()[c.leaf].Pages(), false
		}
		c.group++
	}
}

// Close gives the column's buffers back to the library.
func (c *Column) Close() {
	parquet.Release(c.page)
	if c.pages != nil {
		_ = c.pages.Close() // It only gives buffers back.
	}
	c.page, c.pages = nil, nil
}
