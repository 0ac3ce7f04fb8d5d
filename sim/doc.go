// Package sim runs simulations: how fast will this model decode on this
// machine under this cache policy, and where does the time go?
//
// Describe the runs in a [Scenario], with the keys of docs/scenarios.md, and
// pass it to [Run]. [RunTables] returns every table as typed rows, [RunEach]
// gives each run as it finishes, and [ReadTables] reads a folder of results.
// To add a policy or a trace source, append it to a [Registry];
// tiersim/sim/cli gives that registry the whole command.
//
// # Reading the source
//
// One mechanism serves every feature. A scheduler yields passes, a planner
// takes each through the model's operators, and an executor runs those on the
// hardware. Three files in internal/core tell the story:
//
//   - planner/planner.go: a pass through the layers, whose operators come from compile.go beside it.
//   - pools/step.go: what a pool does with a step.
//   - executor/executor.go: how a stage becomes time.
//
// docs/architecture.md maps the rest.
package sim
