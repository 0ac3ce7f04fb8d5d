package executor

import (
	"math"

	"tiersim/tiers"
	"tiersim/tiers/units"
)

// A Path is the hops that take an object from where it is to where it is needed.
type Path struct {
	// ID is different for each path of a planner.
	ID   int
	Hops []Hop
}

// A Hop leads from one tier to another, or copies within one.
type Hop struct {
	From, To int
	// RequestBytes, unless 0, is the most that one request reads. Each spends the latency.
	RequestBytes units.Bytes
	// ReadAhead is nil unless the hop fills the page cache.
	ReadAhead *ReadAhead
	// Efficiency, unless 0, is the share of the hop's rate that software reaches.
	Efficiency float64
	// Parts, if there are any, are what really travels, side by side. The hop ends with the last.
	Parts []Part
}

// Faults reports whether the hop is made of page faults, which wait one after another.
func (h *Hop) Faults() bool { return h.ReadAhead != nil && h.ReadAhead.Faults }

// A Part is a share of an object that goes its own way, as to one of several GPUs.
type Part struct {
	From, To int
	Share    float64
}

// maxJobs is the most jobs that a hop can have: its parts, times the pieces that the move is cut into.
const maxJobs = 1 << 20

// A Move is an object on its way along a path. It is stored whole on each tier.
type Move struct {
	journey
	index int
	// jobs holds the chunks of the hop under way, nil once ended.
	jobs []*tiers.Job
	// needs are those of stage that wait for the move: one, unless several objects were gathered into it.
	needs []int
}

// A journey is the part of a move that starts afresh when its memory is used again.
type journey struct {
	Label Label
	// Wanted is as in a Need.
	Wanted float64
	// Yields is as in a tiers.Transfer.
	Yields bool
	// Owner is the caller's, to know a move by when it has arrived.
	Owner any

	path   *Path
	bytes  units.Bytes
	chunks int
	// hop is the one under way, and pending counts its jobs that have not ended.
	hop, pending int
	// stage is nil unless one waits for the move.
	stage      *Stage
	background bool
	// ours is true if the executor frees the move, and abandoned if it goes no further.
	ours, abandoned bool
}

// NewMove returns a move for a stage's Background. It travels behind demand,
// in chunks that demand may come between. The caller hears of its end from Arrived.
func (e *Executor) NewMove(path *Path, bytes units.Bytes, chunks int, label Label) *Move {
	if len(e.spareMoves) == 0 {
		e.moves = append(e.moves, &Move{index: len(e.moves)})
		e.spareMoves = append(e.spareMoves, e.moves[len(e.moves)-1])
	}
	move := e.spareMoves[len(e.spareMoves)-1]
	e.spareMoves = e.spareMoves[:len(e.spareMoves)-1]
	move.journey, move.jobs, move.needs = journey{}, move.jobs[:0], move.needs[:0]
	move.Label, move.path, move.bytes, move.chunks, move.background = label, path, bytes, chunks, true
	return move
}

// Bytes returns the size of what the move carries.
func (m *Move) Bytes() units.Bytes { return m.bytes }

// Gather adds an object to a move that has not set out.
func (m *Move) Gather(bytes units.Bytes) { m.bytes += bytes }

// Progress returns the share of a move that has streamed, if it has only one hop.
func (m *Move) Progress() (share float64) {
	for i := 0; len(m.path.Hops) == 1 && i < len(m.jobs); i++ {
		if m.jobs[i] == nil {
			share++
		} else {
			share += m.jobs[i].Progress()
		}
	}
	return share / float64(max(1, len(m.jobs)))
}

// Reached returns the last tier on which a move that has not arrived was whole.
func (m *Move) Reached() int { return m.path.Hops[m.hop].From }

// Arrived calls note for each background move that has arrived since the last
// call, in order. The moves must not be used afterwards.
func (e *Executor) Arrived(note func(*Move)) {
	for _, move := range e.arrived {
		note(move)
	}
	e.spareMoves = append(e.spareMoves, e.arrived...)
	e.arrived = e.arrived[:0]
}

// Withdraw cancels a background move if any of it still waits in a queue. It
// then returns the tier that the object had reached and the bytes, in chunks,
// that get to the end of the path all the same. The move must not be used again.
func (e *Executor) Withdraw(move *Move) (reached int, delivered units.Bytes, withdrawn bool) {
	sent := len(move.jobs)
	for i, job := range move.jobs {
		if job != nil && e.hardware.Withdraw(job) {
			move.jobs[i], move.abandoned = nil, true
			move.pending--
			sent--
		}
	}
	if move.hop == len(move.path.Hops)-1 {
		delivered = move.bytes / units.Bytes(len(move.jobs)) * units.Bytes(sent)
	}
	if move.abandoned && move.pending == 0 {
		e.spareMoves = append(e.spareMoves, move)
	}
	return move.Reached(), delivered, move.abandoned
}

func (e *Executor) sendHop(move *Move) {
	hop := &move.path.Hops[move.hop]
	move.jobs = move.jobs[:0]
	send := func(from, to int, bytes units.Bytes) {
		transfer := tiers.Transfer{From: from, To: to, Bytes: bytes, Background: move.background, Yields: move.Yields, Efficiency: hop.Efficiency}
		if transfer.Serial = hop.Faults(); transfer.Serial {
			transfer.Requests = hop.ReadAhead.waits(bytes)
		} else if hop.RequestBytes > 0 {
			transfer.Requests = int((bytes-1)/hop.RequestBytes + 1)
		}
		if hop.ReadAhead != nil {
			transfer.Bytes += hop.ReadAhead.Extra(move.bytes, move.Wanted) / units.Bytes(move.chunks)
		}
		move.jobs = append(move.jobs, e.hardware.Send(transfer, move.index*maxJobs+len(move.jobs)))
	}
	for chunk, left := 0, move.bytes; chunk < move.chunks; chunk++ {
		bytes := left / units.Bytes(move.chunks-chunk)
		if left -= bytes; hop.Parts == nil {
			send(hop.From, hop.To, bytes)
		}
		for _, part := range hop.Parts {
			send(part.From, part.To, units.Bytes(math.Round(float64(bytes)*part.Share)))
		}
	}
	move.pending = len(move.jobs)
}

// chunkEnded takes a move on, and reports whether a stage has got what it waited for.
func (e *Executor) chunkEnded(move *Move, chunk int) (delivered bool) {
	move.jobs[chunk] = nil
	if move.pending--; move.pending > 0 {
		return false
	}
	if move.hop++; move.hop < len(move.path.Hops) && !move.abandoned {
		e.sendHop(move)
		return false
	}
	delivered = len(move.needs) > 0
	for _, need := range move.needs {
		e.deliver(move, need)
	}
	if move.ours || move.abandoned {
		e.spareMoves = append(e.spareMoves, move)
	} else {
		e.arrived = append(e.arrived, move)
	}
	return delivered
}

// request starts a need on its way, or hurries the move that has it.
func (e *Executor) request(stage *Stage, index int) {
	need := &stage.Needs[index]
	if need.Move == nil {
		for range stage.sent(index) {
			e.fetch(stage, index)
		}
		return
	}
	need.Move.stage, need.Move.needs, need.Move.background = stage, append(need.Move.needs, index), false
	for _, job := range need.Move.jobs {
		if job != nil {
			e.hardware.Raise(job)
		}
	}
}

func (e *Executor) fetch(stage *Stage, index int) {
	need := &stage.Needs[index]
	label := Label{stage.Label.What, stage.Label.Layer, need.ID}
	if need.Task != NoTask {
		label.What = stage.Tasks[need.Task].Name
	}
	move := e.NewMove(need.Path, need.Bytes-need.Sent, 1, label)
	move.stage, move.needs, move.background, move.ours, move.Wanted = stage, append(move.needs, index), stage.Deferred, true, need.Wanted
	e.sendHop(move)
}

// deliver hands the object of a move that has arrived to the task that waits for it.
func (e *Executor) deliver(move *Move, index int) {
	stage := move.stage
	need := &stage.Needs[index]
	if !move.ours && need.Path != nil {
		e.fetch(stage, index)
		return
	}
	stage.Pending -= need.Bytes
	e.close(stage)
	tasks := stage.waitingFor(need)
	for i := range tasks {
		task := &tasks[i]
		task.missing, task.readyBytes, task.readyFLOPs = task.missing-1, task.readyBytes+need.read(), task.readyFLOPs+need.FLOPs
	}
}
