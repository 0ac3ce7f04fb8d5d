// Package columnar reads the columns of a Parquet file page by page, whatever
// their types. Reading into structs is far slower, and turns nulls, wide
// integers, half floats and decimals into wrong values without a word.
package columnar

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// The limits on a page are far above what any writer makes by default.
const (
	largestPage    = 128 << 20
	mostPageValues = 16 << 20
	largestFooter  = 32 << 20
)

// A File is an open Parquet file. Several goroutines may read its columns at once.
type File struct {
	*parquet.File
	data *io.SectionReader
}

// Open reads a file's footer.
func Open(data *io.SectionReader) (file *File, err error) {
	defer guard(&err)
	if err := checkFooter(data); err != nil {
		return nil, err
	}
	opened, err := parquet.OpenFile(data, data.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true), parquet.ReadBufferSize(32<<10))
	if err != nil {
		return nil, damaged(err)
	}
	return &File{opened, data}, nil
}

// checkFooter leaves a missing footer for the library to report.
func checkFooter(data *io.SectionReader) error {
	var tail [8]byte
	if _, err := data.ReadAt(tail[:], data.Size()-8); err != nil {
		return nil
	}
	size := int64(binary.LittleEndian.Uint32(tail[:]))
	switch magic := string(tail[4:]); {
	case magic == "PARE":
		return errors.New("the Parquet file is encrypted: write it again without")
	case magic != "PAR1" || size > data.Size()-8:
		return nil
	case size > largestFooter:
		return fmt.Errorf("the Parquet footer is over %d MiB: write the file with fewer row groups", largestFooter>>20)
	}
	return checkLengths(bufio.NewReader(io.NewSectionReader(data, data.Size()-8-size, size)))
}

// checkLengths passes over a Thrift struct, since the library would allocate whatever its lists and strings claim.
func checkLengths(content *bufio.Reader) error {
	if err := decodeThrift(content, &struct{}{}); err != nil {
		return damaged("its metadata promises more data than the file holds")
	}
	return nil
}

func decodeThrift(content *bufio.Reader, into any) error {
	return thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(content)).Decode(into)
}

// guard turns a panic of the library, on a damaged file, into an error.
func guard(err *error) {
	if cause := recover(); cause != nil {
		*err = damaged(cause)
	}
}

// damaged does not wrap its cause, so that an unexpected end is not taken for the end of the rows.
func damaged(cause any) error {
	return fmt.Errorf("the Parquet file is damaged or cut short (%v): copy or write it again", cause)
}

// Names lists the top-level columns.
func (f *File) Names() []string {
	var names []string
	for _, column := range f.Root().Columns() {
		names = append(names, column.Name())
	}
	return names
}

// Column starts reading the top-level column with an index, which holds values or flat lists of them.
func (f *File) Column(index int) (column *Column, err error) {
	defer guard(&err)
	node := f.Root().Columns()[index]
	column = &Column{file: f}
	for lists := 0; ; node = node.Columns()[0] {
		if node.Optional() || node.Repeated() {
			column.present++
		}
		if node.Repeated() {
			column.List, column.element = true, column.present
			lists++
		}
		if lists > 1 || !node.Leaf() && len(node.Columns()) != 1 {
			return nil, errors.New("it holds nested lists or structs: write a row for each layer, with a flat list")
		}
		if node.Leaf() {
			break
		}
	}
	column.leaf = node.Index()
	column.convert, column.Type, err = converterFor(node.Type(), f.element(column.leaf))
	return column, err
}

// element returns the schema's entry for a leaf column.
func (f *File) element(leaf int) *format.SchemaElement {
	schema := f.Metadata().Schema
	for i := 1; i < len(schema); i++ {
		if schema[i].NumChildren.V > 0 {
			continue
		}
		if leaf--; leaf < 0 {
			return &schema[i]
		}
	}
	return new(format.SchemaElement)
}

// checkPages reads the headers of a chunk's pages, because the library allocates whatever they claim.
func (f *File) checkPages(chunk *format.ColumnMetaData) error {
	offset := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		offset = chunk.DictionaryPageOffset
	}
	end := offset + chunk.TotalCompressedSize
	if offset < 0 || end < offset || end > f.data.Size() {
		return damaged("a column lies outside the file")
	}
	buffered := bufio.NewReaderSize(nil, 512)
	for offset < end {
		buffered.Reset(io.NewSectionReader(f.data, offset, end-offset))
		if err := checkLengths(buffered); err != nil {
			return err
		}
		rest := io.NewSectionReader(f.data, offset, end-offset)
		buffered.Reset(rest)
		var header format.PageHeader
		if err := decodeThrift(buffered, &header); err != nil {
			return damaged(err)
		}
		read, _ := rest.Seek(0, io.SeekCurrent) // Seeking nowhere cannot fail.
		offset += read - int64(buffered.Buffered()) + int64(header.CompressedPageSize)
		if header.CompressedPageSize < 0 || offset > end {
			return damaged("a page promises more data than the file holds")
		}
		values := max(header.DataPageHeader.V.NumValues, header.DataPageHeaderV2.V.NumValues, header.DictionaryPageHeader.V.NumValues)
		if header.UncompressedPageSize > largestPage || values > mostPageValues {
			return fmt.Errorf("a page of %d bytes and %d values is over the limit of %d and %d: write the file with smaller row groups",
				header.UncompressedPageSize, values, largestPage, mostPageValues)
		}
	}
	return nil
}
