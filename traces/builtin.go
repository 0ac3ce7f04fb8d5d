package traces

import (
	"embed"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"

	"tiersim/traces/internal/formats"
	"tiersim/traces/internal/input"
	"tiersim/traces/internal/trace"
)

//go:embed builtin/*.parquet
var builtinFiles embed.FS

// Builtin returns the recorded traces that come with tiersim, by name. None is read until it is used.
func Builtin() map[string]Source {
	all := map[string]Source{}
	files, _ := fs.Glob(builtinFiles, "builtin/*") // The pattern is well formed.
	for _, file := range files {
		name := strings.TrimSuffix(path.Base(file), ".parquet")
		all[name] = lazySource(sync.OnceValue(func() Source {
			source, err := openEmbedded("builtin:"+name, file)
			if err != nil {
				panic(fmt.Sprintf("tiersim was built with a damaged trace: %v", err))
			}
			return source
		}))
	}
	return all
}

func openEmbedded(name, path string) (Source, error) {
	// Neither can fail for an embedded file that Glob has found.
	file, _ := builtinFiles.Open(path)
	stat, _ := file.Stat()
	in, err := input.New(name, io.NewSectionReader(file.(io.ReaderAt), 0, stat.Size()), func() {})
	if err != nil {
		return nil, err
	}
	found, err := formats.OpenFile(in, trace.Options{})
	if err != nil {
		return nil, err
	}
	return newSource(name, found), nil
}

type lazySource func() Source

func (s lazySource) Info() Info            { return s().Info() }
func (s lazySource) Open() (Reader, error) { return s().Open() }
