package chart

import (
	"fmt"
	"image"
	"io"
	"path/filepath"
	"strings"
	"time"

	"codeberg.org/go-pdf/fpdf"
	stdfont "golang.org/x/image/font"
	"golang.org/x/image/font/sfnt"
	pixels "golang.org/x/image/math/fixed"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgpdf"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Formats lists the endings of the files that can be written.
var Formats = []string{"png", "svg", "pdf"}

func newCanvas(path string, width, height vg.Length) (vg.CanvasWriterTo, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".png":
		return raster{vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dpi))}, nil
	case ".svg":
		svg := lettered{vector{vgsvg.New(width, height)}}
		svg.SetColor(white)
		svg.Fill(rectangle(0, 0, width, height).Path())
		return svg, nil
	case ".pdf":
		return outlined{vector{vgpdf.New(width, height)}}, nil
	}
	return nil, fmt.Errorf("cannot draw %s: end its name with .%s", path, strings.Join(Formats, ", ."))
}

// A fixed date keeps the bytes of a PDF the same. vgpdf has no other way to set one.
func init() {
	fpdf.SetDefaultCreationDate(time.Unix(0, 0).UTC())
	fpdf.SetDefaultModificationDate(time.Unix(0, 0).UTC())
}

type vector struct{ vg.CanvasWriterTo }

// DrawImage paints each cell, since viewers blur an image that they enlarge.
// A cell reaches under its later neighbours, or a pale seam would show between them.
func (v vector) DrawImage(area vg.Rectangle, cells image.Image) {
	size := cells.Bounds().Size()
	x := func(column int) vg.Length { return area.Min.X + area.Size().X*vg.Length(column)/vg.Length(size.X) }
	y := func(row int) vg.Length { return area.Max.Y - area.Size().Y*vg.Length(row)/vg.Length(size.Y) }
	for row := range size.Y {
		for column := range size.X {
			v.SetColor(cells.At(column, row))
			v.Fill(rectangle(x(column), y(min(row+2, size.Y)), x(min(column+2, size.X)), y(row)).Path())
		}
	}
}

// lettered keeps text as text, and names fonts of the same widths for a reader who lacks ours.
type lettered struct{ vector }

func (l lettered) WriteTo(w io.Writer) (int64, error) {
	const ours = `style="font-family:Liberation Sans`
	var svg strings.Builder
	if _, err := l.vector.WriteTo(&svg); err != nil {
		return 0, err
	}
	return strings.NewReader(strings.ReplaceAll(svg.String(), ours, ours+",Arial,Helvetica,sans-serif")).WriteTo(w)
}

// outlined draws letters as shapes: vgpdf can write neither bold text nor any beyond Latin-1.
type outlined struct{ vector }

func (o outlined) FillString(face font.Face, at vg.Point, text string) {
	var buffer sfnt.Buffer
	em := pixels.I(int(face.Face.UnitsPerEm()))
	scale := face.Font.Size / vg.Length(em)
	var path vg.Path
	var previous sfnt.GlyphIndex
	for _, r := range text {
		// typeStyle.drawable has left only letters that the font has.
		glyph, _ := face.Face.GlyphIndex(&buffer, r)
		kerning, _ := face.Face.Kern(&buffer, previous, glyph, em, stdfont.HintingNone)
		advance, _ := face.Face.GlyphAdvance(&buffer, glyph, em, stdfont.HintingNone)
		segments, _ := face.Face.LoadGlyph(&buffer, glyph, em, nil)
		at.X += scale * vg.Length(kerning)
		place := func(p pixels.Point26_6) vg.Point {
			return vg.Point{X: at.X + scale*vg.Length(p.X), Y: at.Y - scale*vg.Length(p.Y)}
		}
		var pen vg.Point
		for _, segment := range segments {
			from := pen
			switch pen = place(segment.Args[0]); segment.Op {
			case sfnt.SegmentOpMoveTo:
				path.Move(pen)
			case sfnt.SegmentOpQuadTo:
				// PDF has only cubic curves.
				control := pen.Scale(2.0 / 3)
				pen = place(segment.Args[1])
				path.CubeTo(from.Scale(1.0/3).Add(control), pen.Scale(1.0/3).Add(control), pen)
			default:
				path.Line(pen)
			}
		}
		previous, at.X = glyph, at.X+scale*vg.Length(advance)
	}
	if len(path) > 0 {
		o.Fill(path)
	}
}
