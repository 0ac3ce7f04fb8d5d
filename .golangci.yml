version: "2"
linters:
  default: standard
  enable:
    - depguard
    - errcheck
    - errorlint
    - staticcheck
    - unconvert
  settings:
    depguard:
      rules:
        traces:
          files: ["**/traces/**"]
          deny:
            - {pkg: tiersim/sim, desc: data flows from traces to sim}
            - {pkg: tiersim/policies, desc: a trace knows no policy}
            - {pkg: "tiersim/tiers$", desc: a trace knows no hardware}
        # Inside traces, imports run from the public packages to formats, a package for each format, table, and what all share.
        traces-internal:
          files: ["**/traces/internal/**"]
          deny:
            - {pkg: "tiersim/traces$", desc: the public package imports the readers}
            - {pkg: tiersim/traces/requests, desc: the public package imports the readers}
            - {pkg: tiersim/traces/synth, desc: a reader makes nothing up}
        traces-readers:
          files: ["**/traces/internal/**", "!**/traces/internal/formats/**"]
          deny:
            - {pkg: tiersim/traces/internal/formats, desc: the list of formats imports each of them}
        traces-shared:
          files: ["**/traces/internal/{table,trace,input,spool}/**"]
          list-mode: lax
          allow: [tiersim/traces/internal/trace, tiersim/traces/internal/input, tiersim/traces/internal/spool]
          deny:
            - {pkg: tiersim/traces/internal, desc: what the formats share knows none of them}
        tiers:
          files: ["**/tiers/**"]
          deny:
            - {pkg: tiersim/sim, desc: sim uses tiers}
            - {pkg: tiersim/policies, desc: the hardware knows only flows}
            - {pkg: tiersim/traces, desc: the hardware knows only flows}
        core:
          files: ["**/sim/internal/core/**"]
          deny:
            - {pkg: tiersim/sim/internal/study, desc: the core takes typed configurations and never sees a scenario's keys}
            - {pkg: tiersim/sim/internal/results, desc: results are made from what the core measures}
            - {pkg: tiersim/sim/internal/present, desc: the core shows nothing}
            - {pkg: tiersim/sim/internal/tools, desc: tools use the core}
        study:
          files: ["**/sim/internal/study/**"]
          deny:
            - {pkg: tiersim/sim/internal/results, desc: results are made from a study's runs}
            - {pkg: tiersim/sim/internal/present, desc: a study shows nothing}
            - {pkg: tiersim/sim/internal/tools, desc: tools use studies}
        results:
          files: ["**/sim/internal/results/**"]
          deny:
            - {pkg: tiersim/sim/internal/present, desc: results are shown by present}
            - {pkg: tiersim/sim/internal/tools, desc: tools use results}
        present:
          files: ["**/sim/internal/present/**"]
          deny:
            - {pkg: tiersim/sim/internal/tools, desc: tools use present}
        policies:
          files: ["**/policies/**"]
          deny:
            - {pkg: tiersim/sim, desc: sim uses policies}
            - {pkg: "tiersim/tiers$", desc: a policy knows no hardware}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
