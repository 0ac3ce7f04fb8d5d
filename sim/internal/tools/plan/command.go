package plan

import (
	"slices"
	"strings"

	"tiersim/internal/config"
)

// runFlags lists the keys that are written as flags of run. Any other goes through --set.
var runFlags = []string{
	"model", "quant", "machine", "engine", "trace", "axes", "seed", "context", "tokens", "warmup", "jobs",
	"n_cpu_moe", "ngl", "cache", "cache_tier", "policy", "miss", "prefetch",
}

func (s Setting) args() []string {
	if key := config.Key(s.Key); slices.Contains(runFlags, key) {
		return []string{"--" + strings.ReplaceAll(key, "_", "-"), s.Value}
	}
	return []string{"--set", s.Key + "=" + s.Value}
}

// source names a setting in errors.
func (s Setting) source() string {
	if flag := s.args()[0]; flag != "--set" {
		return flag
	}
	return "--set " + s.Key
}

func argsOf(all []Setting) []string {
	var args []string
	for _, setting := range all {
		args = append(args, setting.args()...)
	}
	return args
}

// Args returns the arguments of the tiersim command that gives the option's typical speed.
func (o *Option) Args() []string { return append([]string{"run"}, argsOf(o.Settings)...) }
