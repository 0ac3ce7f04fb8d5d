// Package sim runs simulations: how fast will this model decode on this
// machine under this cache policy, and where does the time go?
//
// Describe the runs in a [Scenario], with the keys of docs/scenarios.md, and
// pass it to [Run]. To add a policy or a trace source, append it to a
// [Registry]; tiersim/sim/cli gives that registry the whole command.
//
// # Reading the source
//
// One mechanism serves every feature. A scheduler yields passes, a planner
// turns each into stages of tasks, and an executor runs those on the hardware.
// Three files tell the story:
//
//   - internal/core/planner/planner.go: a pass through the layers.
//   - internal/core/pools/step.go: what a pool does with a step.
//   - internal/core/executor/executor.go: how a stage becomes time.
//
// docs/architecture.md maps the rest.
package sim
