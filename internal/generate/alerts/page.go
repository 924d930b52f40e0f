package main

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/hwaccel-project/hwaccel/internal/generate"
	"github.com/hwaccel-project/hwaccel/internal/health"
)

// prometheusRule is an alert or, without a name, a recording rule.
type prometheusRule struct {
	Alert, Expr, For string
	Labels           struct{ Severity string }
}

var reasonMatcher = regexp.MustCompile(`^hwaccel:symptom\{reason(=~?|!~)"([^"]*)"\}`)

// writePage lists each alert with its reasons, and the faults that leave their alert to another.
func writePage(rules string) {
	var file struct {
		Groups []struct{ Rules []prometheusRule }
	}
	generate.Check(yaml.Unmarshal([]byte(rules), &file))
	alerts := generate.Table{{"Alert", "Severity", "Waits", "Reasons"}}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			if rule.Alert != "" {
				alerts = append(alerts, rule.rows()...)
			}
		}
	}
	follows := generate.Table{{"Fault", "Has no alert beside"}}
	for _, fault := range health.Catalog() {
		if len(fault.FollowsFrom) > 0 {
			follows.Add(generate.Code(fault.Reason), codes(fault.FollowsFrom))
		}
	}
	generate.Page("docs/reference/alerts.md", "Alerts and their reasons", rulesFile,
		"[faults.md](../faults.md) explains the faults, and [the runbook](../alerts.md) the other reasons.",
		alerts.String(),
		"## Faults that follow from another of their device",
		follows.String())
}

// rows returns one row for each severity that the alert can have.
func (r *prometheusRule) rows() (rows generate.Table) {
	var severities []string
	reasons := map[string][]string{}
	for _, reason := range r.reasons() {
		severity := r.severity(reason)
		if reasons[severity] == nil {
			severities = append(severities, severity)
		}
		reasons[severity] = append(reasons[severity], reason)
	}
	link := fmt.Sprintf("[%s](../alerts.md#%s)", r.Alert, strings.ToLower(r.Alert))
	for _, severity := range severities {
		rows.Add(link, severity, cmp.Or(r.For, "no"), codes(reasons[severity]))
	}
	return rows
}

func (r *prometheusRule) reasons() (reasons []string) {
	match := reasonMatcher.FindStringSubmatch(r.Expr)
	if match == nil {
		generate.Check(fmt.Errorf("%s does not select hwaccel:symptom by its reason", r.Alert))
	}
	named := strings.Split(match[2], "|")
	if match[1] != "!~" {
		return named
	}
	for _, fault := range health.Catalog() {
		if fault.Effect != health.Advisory && !slices.Contains(named, string(fault.Reason)) {
			reasons = append(reasons, string(fault.Reason))
		}
	}
	return reasons
}

// severity expands the label's template, as Prometheus does.
func (r *prometheusRule) severity(reason string) string {
	label, err := template.New(r.Alert).Parse("{{ $labels := . }}" + r.Labels.Severity)
	generate.Check(err)
	var b strings.Builder
	generate.Check(label.Execute(&b, map[string]string{"reason": reason}))
	return b.String()
}

func codes[S ~string](names []S) string {
	var marked []string
	for _, name := range names {
		marked = append(marked, generate.Code(name))
	}
	return strings.Join(marked, ", ")
}
