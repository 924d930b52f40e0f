package capture

import "regexp"

var (
	// processFile matches what is read of the accelerators' holders and the drivers' daemons.
	processFile = regexp.MustCompile(`^/proc/\d+/(comm|status|limits)$`)
	// keptProcessLine matches the lines of those files that verdicts go by.
	keptProcessLine = oneOf(`kthreadd|nv-fabricmanage`, `State:\s+\w \([\w ]+\)`, `(Threads|CapEff|voluntary_ctxt_switches):\s+[0-9a-f]+`, `Max locked memory[\w ]+`)
)
