package datasets

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"testing"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"tiersim/internal/atomicfile"
)

const (
	gitHub = "https://raw.githubusercontent.com"
	// mirrorVariable names a server with the same paths as gitHub.
	mirrorVariable = "TIERSIM_DATA_MIRROR"
)

// A download is given up after longestSilence without a byte, or longestDownload in all.
var longestSilence, longestDownload = 30 * time.Second, 15 * time.Minute

// server returns where to download from.
func server() (*url.URL, error) {
	mirror := os.Getenv(mirrorVariable)
	if mirror == "" {
		// A test of any package may name a dataset, and none should depend on the network.
		if testing.Testing() {
			return nil, fmt.Errorf("the file is missing, and tests download only from %s", mirrorVariable)
		}
		return url.Parse(gitHub)
	}
	address, err := url.Parse(mirror)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a URL that starts with http:// or https://: correct it, or unset it", mirrorVariable)
	}
	return address, nil
}

func (d Dataset) download(ctx context.Context, path string, log io.Writer) error {
	address, err := server()
	if err != nil {
		return err
	}
	address = address.JoinPath(d.Source.Repository, d.Source.Commit, d.upstream)
	file, err := atomicfile.Create(path)
	if err != nil {
		return fmt.Errorf("%w: set TIERSIM_DATA to a folder that you can write to", err)
	}
	defer file.Discard()

	_, _ = fmt.Fprintf(log, "Downloading %s (%s). Licence: %s. Credit: %s.\n", d.Name, d.Bytes.Rounded(), d.Source.Licence, d.Source.Credit)
	bar := progressBar(log, int64(d.Bytes))
	defer func() { _ = bar.Clear() }()
	err = d.fetch(ctx, address, file, func(arrived int) { _ = bar.Add(arrived) })
	switch {
	case err == nil:
		return file.Commit()
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return fmt.Errorf("cannot download %s: %w; try again, or save that file as %s", address.Redacted(), err, path)
}

func (d Dataset) fetch(ctx context.Context, address *url.URL, to io.Writer, progress func(arrived int)) error {
	ctx, stop := context.WithTimeoutCause(ctx, longestDownload, fmt.Errorf("not done after %v", longestDownload))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patience := longestSilence
	silence := time.AfterFunc(patience, func() { cancel(fmt.Errorf("nothing arrived for %v", patience)) })
	defer silence.Stop()

	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // the caller names the address
	} else if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return d.copyChecked(to, io.TeeReader(response.Body, onWrite(func(arrived int) {
		silence.Reset(patience)
		progress(arrived)
	})))
}

type onWrite func(bytes int)

func (notify onWrite) Write(data []byte) (int, error) {
	notify(len(data))
	return len(data), nil
}

func progressBar(log io.Writer, total int64) *progressbar.ProgressBar {
	if file, ok := log.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) {
		log = io.Discard
	}
	return progressbar.NewOptions64(total, progressbar.OptionSetWriter(log), progressbar.OptionShowBytes(true),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
}
