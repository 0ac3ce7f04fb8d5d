package main

import (
	"bytes"
	"cmp"
	"image"
	"image/color"
	"image/draw"
	"image/png"
	"io"
	"maps"
	"os"
	"slices"

	"tiersim/internal/atomicfile"
)

// shrink keeps a PNG file's commonest colours, which about halves it. The others are only the edges of lines.
func shrink(path string) error {
	const mostColours = 256
	file, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	decoded, err := png.Decode(bytes.NewReader(file))
	if err != nil {
		return err
	}
	full := image.NewRGBA(decoded.Bounds())
	draw.Draw(full, full.Rect, decoded, full.Rect.Min, draw.Src)
	counts := map[[4]byte]int{}
	for pixel := range slices.Chunk(full.Pix, 4) {
		counts[[4]byte(pixel)]++
	}
	colours := slices.SortedFunc(maps.Keys(counts), func(a, b [4]byte) int {
		return cmp.Or(counts[b]-counts[a], bytes.Compare(a[:], b[:]))
	})
	small, places := image.NewPaletted(full.Rect, nil), map[[4]byte]uint8{}
	for _, c := range colours {
		colour := color.RGBA{R: c[0], G: c[1], B: c[2], A: c[3]}
		if len(small.Palette) < mostColours {
			small.Palette = append(small.Palette, colour)
		}
		places[c] = uint8(small.Palette.Index(colour))
	}
	for i := range small.Pix {
		small.Pix[i] = places[[4]byte(full.Pix[4*i:])]
	}
	encoder := png.Encoder{CompressionLevel: png.BestCompression}
	return atomicfile.Write(path, func(w io.Writer) error { return encoder.Encode(w, small) })
}
