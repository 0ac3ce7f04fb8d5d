package verify

import (
	"runtime"
	"sync"
	"time"

	"tiersim/internal/heap"
	"tiersim/sim/internal/tools/scratch"
	"tiersim/tiers/units"
)

// lanes is a real drive: a thread for each place in its queue. Its clock is the
// wall's, but skips the time in which nothing is being read.
type lanes struct {
	threads sync.WaitGroup

	mutex            sync.Mutex
	hasWork, hasDone sync.Cond
	zero             time.Time
	// waiting is in the order in which the simulation began the reads, which has demand first.
	waiting heap.Heap[time.Duration, request]
	ends    map[int]time.Duration
	err     error
	closed  bool
}

type request struct {
	index int
	bytes units.Bytes
}

func openLanes(file *scratch.File, depth int, requestBytes units.Bytes) (*lanes, error) {
	l := &lanes{ends: map[int]time.Duration{}}
	l.hasWork.L, l.hasDone.L = &l.mutex, &l.mutex
	for range depth {
		reader, err := file.NewReader(requestBytes)
		if err != nil {
			l.close()
			return nil, err
		}
		l.threads.Go(func() { l.serve(reader) })
	}
	return l, nil
}

func (l *lanes) serve(reader *scratch.Reader) {
	defer reader.Close()
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for !l.closed {
		if l.waiting.Len() == 0 {
			l.hasWork.Wait()
			continue
		}
		next := l.waiting.Pop()
		l.mutex.Unlock()
		err := reader.Read(next.bytes)
		ended := time.Now()
		l.mutex.Lock()
		if l.ends[next.index] = ended.Sub(l.zero); err != nil {
			l.err = err
		}
		l.hasDone.Signal()
	}
}

func (l *lanes) start(index int, read job, at time.Duration, idle bool) {
	// A sleep would overshoot by more than a layer takes.
	for !idle && time.Since(l.zero) < at {
		runtime.Gosched()
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if idle {
		l.zero = time.Now().Add(-at)
	}
	l.waiting.Push(read.began, uint64(index), request{index, read.bytes})
	l.hasWork.Signal()
}

func (l *lanes) wait(index int) (time.Duration, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for {
		if ended, done := l.ends[index]; done {
			return ended, l.err
		}
		l.hasDone.Wait()
	}
}

func (l *lanes) close() {
	l.mutex.Lock()
	l.closed = true
	l.mutex.Unlock()
	l.hasWork.Broadcast()
	l.threads.Wait()
}
