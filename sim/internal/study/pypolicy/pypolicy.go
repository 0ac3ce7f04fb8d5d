// Package pypolicy turns the classes of a Python script into policies.
//
// The script runs in child processes, under runner.py, which describes the
// protocol. What happens to a pool is queued until a victim is needed; then one
// exchange carries it all over and brings back the step's victims.
package pypolicy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"sync"
	"time"

	"tiersim/policies"
)

const (
	pythonVariable  = "TIERSIM_PYTHON"
	timeoutVariable = "TIERSIM_PYTHON_TIMEOUT"
	defaultTimeout  = time.Minute
)

// Options say how a script is run. The zero value is ready to use.
type Options struct {
	// Python is the interpreter. The default is TIERSIM_PYTHON, or else python3 or python from PATH.
	Python string
	// Timeout limits each exchange. The default is TIERSIM_PYTHON_TIMEOUT, or else a minute.
	Timeout time.Duration
	// Stderr gets all that the script prints. The default is os.Stderr.
	Stderr io.Writer
}

// Load runs a script and returns a definition for each of its policy classes.
// Their policies are io.Closers, and report any fault when they are closed.
// stop ends the child processes, as does the end of ctx.
func Load(ctx context.Context, script string, options Options) (definitions []policies.Definition[policies.Policy], stop func() error, err error) {
	h := &host{ctx: ctx, script: script}
	if h.source, err = os.ReadFile(script); err != nil {
		return nil, nil, fmt.Errorf("policy script: %w", err)
	}
	if h.options, err = options.withDefaults(); err == nil {
		definitions, err = h.define()
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("%s: %w", script, err), h.stop())
	}
	return definitions, h.stop, nil
}

func (o Options) withDefaults() (Options, error) {
	if o.Stderr == nil {
		o.Stderr = os.Stderr
	}
	if _, isFile := o.Stderr.(*os.File); !isFile {
		o.Stderr = &lockedWriter{to: o.Stderr}
	}
	if o.Timeout == 0 {
		o.Timeout = defaultTimeout
		if text := os.Getenv(timeoutVariable); text != "" {
			var err error
			if o.Timeout, err = time.ParseDuration(text); err != nil || o.Timeout <= 0 {
				return o, fmt.Errorf("%s is %q: write a time such as 30s or 10m", timeoutVariable, text)
			}
		}
	}
	var err error
	if o.Python == "" {
		o.Python, err = findPython()
	}
	return o, err
}

func findPython() (string, error) {
	if name := os.Getenv(pythonVariable); name != "" {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", fmt.Errorf("%s does not name a program: %w", pythonVariable, err)
		}
		return path, nil
	}
	for _, name := range []string{"python3", "python"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("there is no python3 or python on PATH: install Python 3.9 or later, or set %s to its path", pythonVariable)
}

type lockedWriter struct {
	mutex sync.Mutex
	to    io.Writer
}

func (w *lockedWriter) Write(text []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.to.Write(text)
}

// A host shares out the interpreters of one script.
type host struct {
	ctx     context.Context
	script  string
	source  []byte
	options Options

	mutex        sync.Mutex
	interpreters []*interpreter
	// serving holds the leases that are taken.
	serving map[lease]bool
	lastID  int
	stopped bool
}

// A lease is an interpreter and a block. Only one policy that starts at that block has it at a time.
// So the per-layer policies of one run share an interpreter, and runs side by side each get their own.
type lease struct {
	*interpreter
	block int
}

// start adds an interpreter, and returns the classes that it found.
func (h *host) start() (*interpreter, []class, error) {
	python, err := startInterpreter(h.ctx, h.options)
	if err != nil {
		return nil, nil, err
	}
	h.interpreters = append(h.interpreters, python)
	var load requests
	load.add("load", 0, h.script, h.source)
	answer, err := python.exchange(&load)
	if err != nil {
		python.kill(err)
	}
	return python, answer.Classes, err
}

// take returns a free lease, and an id that no other policy has.
func (h *host) take(block int) (lease, int, error) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.stopped {
		return lease{}, 0, errStopped
	}
	at := slices.IndexFunc(h.interpreters, func(python *interpreter) bool { return python.alive() && !h.serving[lease{python, block}] })
	if at < 0 {
		if _, _, err := h.start(); err != nil {
			return lease{}, 0, err
		}
		at = len(h.interpreters) - 1
	}
	if h.serving == nil {
		h.serving = map[lease]bool{}
	}
	taken := lease{h.interpreters[at], block}
	h.serving[taken] = true
	h.lastID++
	return taken, h.lastID, nil
}

func (h *host) release(taken lease) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	delete(h.serving, taken)
}

func (h *host) stop() error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	var failures []error
	for _, python := range h.interpreters {
		failures = append(failures, python.stop())
	}
	h.interpreters, h.stopped = nil, true
	return errors.Join(failures...)
}
