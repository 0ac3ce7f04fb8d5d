package executor

import (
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
}

// maxChunks is the most pieces that a move can be cut into.
const maxChunks = 1024

// A Move is an object on its way along a path. It is stored whole on each tier.
type Move struct {
	Label Label

	index  int
	path   *Path
	bytes  units.Bytes
	chunks int
	// hop is the one under way. jobs holds its chunks, nil once ended, and pending counts the others.
	hop     int
	jobs    []*tiers.Job
	pending int
	// stage, if not nil, has a need that waits for the move.
	stage      *Stage
	need       int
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
	*move = Move{Label: label, index: move.index, path: path, bytes: bytes, chunks: chunks, jobs: move.jobs[:0], background: true}
	return move
}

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
	sent := move.chunks
	for i, job := range move.jobs {
		if job != nil && e.hardware.Withdraw(job) {
			move.jobs[i], move.abandoned = nil, true
			move.pending--
			sent--
		}
	}
	if move.hop == len(move.path.Hops)-1 {
		delivered = move.bytes / units.Bytes(move.chunks) * units.Bytes(sent)
	}
	if move.abandoned && move.pending == 0 {
		e.spareMoves = append(e.spareMoves, move)
	}
	return move.path.Hops[move.hop].From, delivered, move.abandoned
}

func (e *Executor) sendHop(move *Move) {
	hop := move.path.Hops[move.hop]
	move.jobs, move.pending = move.jobs[:0], move.chunks
	left := move.bytes
	for chunk := range move.chunks {
		transfer := tiers.Transfer{From: hop.From, To: hop.To, Bytes: left / units.Bytes(move.chunks-chunk), Background: move.background}
		if hop.RequestBytes > 0 {
			transfer.Requests = int((transfer.Bytes-1)/hop.RequestBytes + 1)
		}
		left -= transfer.Bytes
		move.jobs = append(move.jobs, e.hardware.Send(transfer, move.index*maxChunks+chunk))
	}
}

func (e *Executor) chunkEnded(move *Move, chunk int) {
	move.jobs[chunk] = nil
	if move.pending--; move.pending > 0 {
		return
	}
	if move.hop++; move.hop < len(move.path.Hops) && !move.abandoned {
		e.sendHop(move)
		return
	}
	if move.stage != nil {
		e.deliver(move)
	}
	if move.ours || move.abandoned {
		e.spareMoves = append(e.spareMoves, move)
	} else {
		e.arrived = append(e.arrived, move)
	}
}

// request starts a need on its way, or hurries the move that has it.
func (e *Executor) request(stage *Stage, index int) {
	need := &stage.Needs[index]
	if need.Move == nil {
		for range stage.waves[index].sent {
			e.fetch(stage, index)
		}
		return
	}
	need.Move.stage, need.Move.need, need.Move.background = stage, index, false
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
	move := e.NewMove(need.Path, need.Bytes, 1, label)
	move.stage, move.need, move.background, move.ours = stage, index, stage.Deferred, true
	e.sendHop(move)
}

// deliver hands the object of a move that has arrived to the task that waits for it.
func (e *Executor) deliver(move *Move) {
	stage := move.stage
	need := &stage.Needs[move.need]
	if !move.ours && need.Path != nil {
		e.fetch(stage, move.need)
		return
	}
	stage.Pending -= need.Bytes
	if e.close(stage); need.Task != NoTask {
		task := &stage.progress[need.Task]
		task.missing, task.readyBytes, task.readyFLOPs = task.missing-1, task.readyBytes+need.Bytes, task.readyFLOPs+need.FLOPs
	}
}
