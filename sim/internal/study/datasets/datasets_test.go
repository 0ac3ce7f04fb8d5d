package datasets

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"tiersim/internal/publicdata"
)

// toy holds "abc", whose SHA-256 is the first example of FIPS 180.
var toy = Dataset{
	Name: "toy", Source: Source{Repository: "owner/repo", Commit: "c0ffee", Licence: "MIT", Credit: "The toy project"},
	upstream: "traces/a.csv", local: "toy/a.csv",
	Bytes: 3, sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad",
}

// serve points downloads at a local server and an empty folder, and adds toy to the catalogue.
func serve(t *testing.T, handler http.HandlerFunc) (dir string, requests *atomic.Int32) {
	t.Helper()
	dir, requests = t.TempDir(), new(atomic.Int32)
	local := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		handler(w, r)
	}))
	t.Cleanup(local.Close)
	t.Setenv(mirrorVariable, local.URL)
	t.Setenv("TIERSIM_DATA", dir)
	replace(t, &catalogue, append(All(), toy))
	return dir, requests
}

func replace[T any](t *testing.T, variable *T, value T) {
	before := *variable
	*variable = value
	t.Cleanup(func() { *variable = before })
}

func reply(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/owner/repo/c0ffee/traces/a.csv" {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, text)
	}
}

func send(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	_ = http.NewResponseController(w).Flush()
}

func wantFailure(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got %v, want an error with %q", err, word)
		}
	}
}

func wantNoFiles(t *testing.T, dir string) {
	t.Helper()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("%s was left behind", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestDownloadsOnce(t *testing.T) {
	dir, requests := serve(t, reply("abc"))
	var log bytes.Buffer
	for _, name := range []string{"toy", "data:TOY"} {
		path, err := Resolve(t.Context(), name, &log)
		if err != nil || path != filepath.Join(dir, "toy", "a.csv") {
			t.Fatalf("got %q, %v", path, err)
		}
		if data, _ := os.ReadFile(path); string(data) != "abc" {
			t.Errorf("the file holds %q", data)
		}
	}
	if want := "Downloading toy (3 B). Licence: MIT. Credit: The toy project.\n"; log.String() != want || requests.Load() != 1 {
		t.Errorf("%d requests and the log %q, want 1 and %q", requests.Load(), &log, want)
	}
}

func TestDownloadsSideBySide(t *testing.T) {
	serve(t, reply("abc"))
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			_, err := Resolve(t.Context(), "toy", io.Discard)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		t.Error(err)
	}
}

func TestUsesTheCacheFolder(t *testing.T) {
	home, _ := serve(t, reply("abc"))
	t.Setenv("TIERSIM_DATA", "")
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, home)
	}
	path, err := Resolve(t.Context(), "toy", io.Discard)
	if err != nil || !strings.HasPrefix(path, home) || !strings.HasSuffix(filepath.ToSlash(path), "tiersim/data/toy/a.csv") {
		t.Errorf("got %q, %v", path, err)
	}
}

func TestFailedDownloadLeavesNothing(t *testing.T) {
	for want, handler := range map[string]http.HandlerFunc{
		"SHA-256":       reply("abd"),
		"2 bytes, not":  reply("ab"),
		"404 Not Found": http.NotFound,
		"more than 3 bytes": func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				send(w, "abc")
			}
		},
		"unexpected EOF": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "3")
			send(w, "a")
		},
	} {
		t.Run(want, func(t *testing.T) {
			dir, _ := serve(t, handler)
			_, err := Resolve(t.Context(), "toy", io.Discard)
			wantFailure(t, err, "data:toy", "/owner/repo/c0ffee/traces/a.csv", "try again")
			// The folder is named for the test, so the cause is looked for before it.
			cause, _, _ := strings.Cut(err.Error(), dir)
			wantFailure(t, errors.New(cause), want)
			wantNoFiles(t, dir)
		})
	}
}

func TestGivesUp(t *testing.T) {
	for _, c := range []struct {
		limit      *time.Duration
		sent, want string
	}{
		{&longestSilence, "", "nothing arrived for 50ms"},
		{&longestSilence, "a", "nothing arrived for 50ms"},
		{&longestDownload, "a", "not done after 50ms"},
	} {
		t.Run("", func(t *testing.T) {
			replace(t, c.limit, 50*time.Millisecond)
			dir, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if c.sent != "" {
					send(w, c.sent)
				}
				<-r.Context().Done()
			})
			_, err := Resolve(t.Context(), "toy", io.Discard)
			wantFailure(t, err, c.want)
			wantNoFiles(t, dir)
		})
	}
}

func TestCancel(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	dir, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		send(w, "a")
		cancel()
		<-r.Context().Done()
	})
	if _, err := Resolve(ctx, "toy", io.Discard); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want it cancelled", err)
	}
	wantNoFiles(t, dir)
}

func TestNeverRewrites(t *testing.T) {
	dir, requests := serve(t, reply("abc"))
	path := toy.Path(dir)
	if err := errors.Join(os.Mkdir(filepath.Dir(path), 0o777), os.WriteFile(path, []byte("xyz"), 0o666)); err != nil {
		t.Fatal(err)
	}
	_, err := Resolve(t.Context(), "toy", io.Discard)
	wantFailure(t, err, path, "SHA-256", "delete it")
	if data, _ := os.ReadFile(path); string(data) != "xyz" || requests.Load() != 0 {
		t.Errorf("the file holds %q after %d requests", data, requests.Load())
	}
}

// This asks only for the address, so that it makes no request even if it fails.
func TestNoServerButTheMirror(t *testing.T) {
	for _, mirror := range []string{"", "some/folder", "file:///folder", "http://"} {
		t.Setenv(mirrorVariable, mirror)
		_, err := server()
		wantFailure(t, err, mirrorVariable)
	}
}

func TestCatalogueMatchesThePublicFiles(t *testing.T) {
	for _, d := range All() {
		if err := d.verify(publicdata.Path(t, d.local)); err != nil {
			t.Error(err)
		}
	}
}

func TestCatalogueIsWellFormed(t *testing.T) {
	for _, d := range All() {
		if found, err := Find(d.Name); err != nil || found != d {
			t.Errorf("%s finds %v, %v", d.Name, found, err)
		}
		if len(d.Source.Commit) != 40 || d.Source.Licence == "" || d.Source.Credit == "" || filepath.Base(d.local) != filepath.Base(d.upstream) {
			t.Errorf("%+v lacks a commit, a licence, a credit or its own file name", d)
		}
	}
}
