package slurm

import (
	"context"
	"slices"
	"strings"
)

// config holds the controller's settings by their names in slurm.conf. One that is not set is absent.
type config map[string]string

func (e Enforcer) loadConfig(ctx context.Context) (config, error) {
	out, err := e.run(ctx, "scontrol", "show", "config")
	conf := config{}
	for line := range strings.Lines(out) {
		name, value, _ := strings.Cut(line, "=")
		value = strings.TrimSpace(value)
		if value != "" && value != "(null)" {
			// Newer versions number the prologs, as Prolog[0].
			name, _, _ = strings.Cut(strings.TrimSpace(name), "[")
			conf[name] = value
		}
	}
	return conf, err
}

// has reports whether a setting's list has one of the options.
func (c config) has(name string, options ...string) bool {
	return slices.ContainsFunc(strings.Split(c[name], ","), func(set string) bool {
		return slices.ContainsFunc(options, func(option string) bool { return strings.EqualFold(strings.TrimSpace(set), option) })
	})
}

// defersBatch reports whether a job's script waits for the prologs of all its nodes.
// With NoHold, slurmctld does not track them (launch_prolog in slurmctld/node_scheduler.c).
func (c config) defersBatch() bool {
	return c.has("PrologFlags", "Alloc") && c.has("PrologFlags", "DeferBatch") && !c.has("PrologFlags", "NoHold")
}

// Warnings names the settings of Slurm under which a drain would never end, or a job could not be requeued.
func (e Enforcer) Warnings(ctx context.Context) ([]string, error) {
	conf, err := e.loadConfig(ctx)
	if err != nil {
		return nil, err
	}
	var warnings []string
	// SuspendTime is not checked, since a partition or a node may have its own.
	if conf["SuspendProgram"] != "" && !conf.has("SlurmctldParameters", "idle_on_node_suspend") && !conf.has("SuspendExcStates", "DRAIN") {
		warnings = append(warnings, "power saving may switch off a drained node, where no health check can resume it: "+
			"set SlurmctldParameters=idle_on_node_suspend for cloud nodes, or SuspendExcStates=DRAIN for others")
	}
	checksIdleNodes := conf["HealthCheckInterval"] != "0 sec" && conf.has("HealthCheckNodeState", "ANY", "IDLE")
	if conf["HealthCheckProgram"] != "" && !checksIdleNodes {
		warnings = append(warnings, "the health check does not run on a drained idle node, so it cannot resume it: "+
			"set HealthCheckInterval=60 and HealthCheckNodeState=ANY,CYCLE")
	}
	if conf["Prolog"] != "" && !conf.defersBatch() {
		warnings = append(warnings, "a job on several nodes may start before this node's prolog can requeue it: "+
			"add Alloc and DeferBatch to PrologFlags, without NoHold")
	}
	return warnings, nil
}
