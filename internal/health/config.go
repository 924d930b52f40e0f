package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/config"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

// CheckReasons returns an error for each reason in the settings that the catalog lacks.
func CheckReasons(cfg config.Health) error {
	var known []string
	for _, rule := range catalog {
		known = append(known, string(rule.Reason))
	}
	slices.Sort(known)
	var errs []error
	check := func(key string, reasons []model.Fault) {
		for _, reason := range reasons {
			if !slices.Contains(known, string(reason)) {
				errs = append(errs, &config.KeyError{Key: "health." + key, Err: fmt.Errorf("%q is not a reason; there are %s", reason, strings.Join(known, ", "))})
			}
		}
	}
	check("ignore", cfg.Ignore)
	check("tolerate", cfg.Tolerate)
	check("drain_on", cfg.DrainOn)
	return errors.Join(errs...)
}

// effectOf returns what a fault does to the node under some settings. An advisory is tolerated.
func effectOf(reason model.Fault, cfg config.Health) Effect {
	switch effect := ruleOf(reason).Effect; {
	case slices.Contains(cfg.Tolerate, reason):
		return Tolerated
	case effect != Tolerated && effect != Advisory:
		return effect
	case slices.Contains(cfg.DrainOn, reason):
		return Drains
	}
	return Tolerated
}

// drains reports whether a fault takes the node out under some settings.
func drains(reason model.Fault, cfg config.Health) bool {
	return !slices.Contains(cfg.Ignore, reason) && effectOf(reason, cfg) != Tolerated
}

// ActsAtOnce reports whether a fault makes the node unhealthy as soon as it is seen.
func ActsAtOnce(reason model.Fault, cfg config.Health) bool {
	return drains(reason, cfg) && effectOf(reason, cfg) == Conclusive
}
