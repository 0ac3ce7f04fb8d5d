package pypolicy

import (
	"errors"
	"fmt"
	"maps"

	"tiersim/policies"
)

// longestQueue is the most bytes that wait while a pool needs no victim.
const longestQueue = 32 << 10

// A policy stands for one instance of a Python class. After a fault it names no
// victim, which ends the run, and Close tells why.
type policy struct {
	host  *host
	class class
	lease lease
	id    int
	queue requests
	fault error

	costs        []int64
	budget, used int64
	// held is in no order, and places holds one more than each object's index in it.
	held   []policies.Object
	places []int32
	// victims are the rest of Python's last answer.
	victims, spared []policies.Object
	closed          bool
}

func (h *host) newPolicy(c class, setup policies.Setup) (policies.Policy, error) {
	p := &policy{host: h, class: c, budget: setup.Budget, costs: make([]int64, setup.Objects()), places: make([]int32, setup.Objects())}
	for object := range p.costs {
		p.costs[object] = setup.Cost(policies.Object(object))
	}
	args, floats := policies.Args{}, []string{}
	maps.Copy(args, setup.Args)
	for name, value := range args {
		if _, isFloat := value.(float64); isFloat {
			floats = append(floats, name)
		}
	}
	if p.lease, p.id, p.fault = h.take(setup.Layers[0]); p.fault == nil {
		p.queue.add("new", p.id, c.Class, args, floats, setup.Layers, setup.PerLayer, setup.Budget, p.costs, setup.Seed)
		p.exchange()
	}
	if p.fault != nil {
		h.release(p.lease)
		return nil, fmt.Errorf("%s: %w", h.script, p.fault)
	}
	return p, nil
}

func (p *policy) Use(step *policies.Step) []policies.Object {
	for _, object := range step.Misses {
		p.enter(object)
	}
	var rows [][5]any
	if len(p.class.Needs) > 0 {
		for _, row := range step.Rows {
			if row != nil {
				rows = append(rows, [5]any{row.IDs, row.Weights, row.Candidates, row.Scores, row.Predicted})
			}
		}
	}
	p.tell("use", p.id, notNull(step.Objects), notNull(step.Misses), step.Pass, step.Layer, step.Phase.String(), rows)
	return nil
}

// notNull keeps an empty list from being sent as null.
func notNull(objects []policies.Object) []policies.Object {
	return append([]policies.Object{}, objects...)
}

func (p *policy) Add(object policies.Object) bool {
	p.enter(object)
	p.tell("add", p.id, object)
	return true
}

func (p *policy) Remove(object policies.Object) {
	if p.holds(object) {
		p.leave(object)
		p.tell("remove", p.id, object)
	}
}

func (p *policy) Resize(budget int64) {
	p.budget = budget
	p.tell("resize", p.id, budget)
}

func (p *policy) Evict(spared func(policies.Object) bool) (policies.Object, bool) {
	if len(p.victims) == 0 && p.fault == nil {
		p.ask(spared)
	}
	if len(p.victims) == 0 || p.fault != nil {
		return 0, false
	}
	victim := p.victims[0]
	if p.victims = p.victims[1:]; !p.holds(victim) {
		p.fault = fmt.Errorf("it named object %d as its victim, which is not in the pool", victim)
		return 0, false
	}
	p.leave(victim)
	return victim, true
}

// ask fetches as many victims as it takes to fit the budget, or all that are not spared.
func (p *policy) ask(spared func(policies.Object) bool) {
	p.spared = p.spared[:0]
	for _, object := range p.held {
		if !p.class.Bypass && spared(object) {
			p.spared = append(p.spared, object)
		}
	}
	if len(p.spared) < len(p.held) {
		p.queue.add("evict", p.id, max(p.used-p.budget, 1), notNull(p.spared))
		p.victims = p.exchange().Victims
	}
}

// Close delivers what is still queued, so that a fault in the last steps is not missed.
func (p *policy) Close() error {
	if !p.closed {
		p.closed = true
		p.queue.add("close", p.id)
		p.exchange()
		p.host.release(p.lease)
	}
	if p.fault != nil {
		return fmt.Errorf("%s: policy %s: %w", p.host.script, p.class.Name, p.fault)
	}
	return nil
}

func (p *policy) tell(request ...any) {
	if len(p.victims) > 0 && p.fault == nil {
		p.fault = errors.New("the pool did not take all the victims that it asked for")
	}
	if p.fault != nil {
		return
	}
	if p.queue.add(request...); p.queue.Len() > longestQueue {
		p.queue.add("sync", p.id)
		p.exchange()
	}
}

func (p *policy) exchange() (reply answer) {
	if p.fault == nil {
		reply, p.fault = p.lease.exchange(&p.queue)
	}
	return reply
}

func (p *policy) holds(object policies.Object) bool {
	return uint(object) < uint(len(p.places)) && p.places[object] != 0
}

func (p *policy) enter(object policies.Object) {
	p.held = append(p.held, object)
	p.places[object] = int32(len(p.held))
	p.used += p.costs[object]
}

func (p *policy) leave(object policies.Object) {
	place, moved := p.places[object], p.held[len(p.held)-1]
	p.held[place-1], p.places[moved] = moved, place
	p.held, p.places[object] = p.held[:len(p.held)-1], 0
	p.used -= p.costs[object]
}
