// Command alerts writes the parts of rules.yaml that follow from the catalog of faults and from
// the runbook, and then the list of alerts. It fails if a reason has two alerts, or the runbook
// lacks an alert or a reason that is no fault.
package main

//go:generate go run .

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hwaccel-project/hwaccel/internal/generate"
	"github.com/hwaccel-project/hwaccel/internal/health"
	"github.com/hwaccel-project/hwaccel/internal/model"
)

const (
	rulesFile   = "deploy/prometheus/rules.yaml"
	runbookFile = "docs/alerts.md"
)

func main() {
	rules, err := rewrite(generate.Read(rulesFile), generate.Read(runbookFile))
	generate.Check(err)
	generate.Write(rulesFile, []byte(rules))
	writePage(rules)
}

// explanation is what an alert says about one reason.
type explanation struct{ reason, meaning, action string }

var (
	alertRule     = regexp.MustCompile(`(?s)- alert: (\w+)\n +expr: hwaccel:symptom\{reason(=~?|!~)"([^"]*)"\}.*?runbook_url`)
	generatedText = regexp.MustCompile(`(?m)^ {10}(description|action): \|-\n( {12}.*\n)*`)
	evidenceRule  = regexp.MustCompile(`(- record: hwaccel:evidence:info\n +expr: \|\n)( {10}.*\n)+`)
	runbookRow    = regexp.MustCompile("(?m)^\\| `(\\w+)` \\| (.+) \\| (.+) \\|$")
	markdownLink  = regexp.MustCompile(`\[([^]]+)\]\([^)]+\)`)
)

// explanations returns the faults, and then the reasons that only the runbook explains.
func explanations(runbook string) (all []explanation) {
	for _, e := range health.Catalog() {
		if e.Effect != health.Advisory {
			all = append(all, explanation{string(e.Reason), e.Meaning, e.Action})
		}
	}
	for _, row := range runbookRow.FindAllStringSubmatch(markdownLink.ReplaceAllString(runbook, "$1"), -1) {
		all = append(all, explanation{row[1], row[2], row[3]})
	}
	return all
}

// annotation returns a template that picks the description or the action by the alert's reason.
func annotation(name string, reasons []explanation, open bool) string {
	var b strings.Builder
	fmt.Fprintf(&b, "          %s: |-\n", name)
	keyword := "{{ if"
	for _, e := range reasons {
		text := e.meaning
		if name == "action" {
			text = e.action
		}
		fmt.Fprintf(&b, "            %s eq $labels.reason %q }}%s.\n", keyword, e.reason, text)
		keyword = "{{- else if"
	}
	if open {
		fmt.Fprintf(&b, "            %s $labels.reason }}See `hwaccel health` on the node.\n", keyword)
	}
	return b.String() + "            {{- end }}\n"
}

// evidenceQuery selects the faults that follow from another of their device.
func evidenceQuery() string {
	var terms []string
	for _, rule := range health.Catalog() {
		var causes []string
		for _, cause := range rule.FollowsFrom {
			causes = append(causes, string(cause))
		}
		if len(causes) > 0 {
			terms = append(terms, fmt.Sprintf("hwaccel:verdict:info{reason=%q} and on (job, instance, hw_id) hwaccel:verdict:info{reason=~%q}\n",
				rule.Reason, strings.Join(causes, "|")))
		}
	}
	return "          " + strings.Join(terms, "          or ")
}

// rewriter fills in one alert after another.
type rewriter struct {
	runbook  string
	all      []explanation
	listed   []string // the reasons of the alerts so far
	problems []error
}

func rewrite(rules, runbook string) (string, error) {
	r := rewriter{runbook: runbook, all: explanations(runbook)}
	rules = alertRule.ReplaceAllStringFunc(rules, r.alert)
	r.require(evidenceRule.MatchString(rules), "%s lacks hwaccel:evidence:info", rulesFile)
	r.require(strings.Contains(rules, `reason!~"`+strings.Join(r.listed, "|")+`"`), "the last alert of %s must take every other reason", rulesFile)
	return evidenceRule.ReplaceAllString(rules, "${1}"+evidenceQuery()), errors.Join(r.problems...)
}

func (r *rewriter) alert(rule string) string {
	match := alertRule.FindStringSubmatch(rule)
	name, open, reasons := match[1], match[2] == "!~", strings.Split(match[3], "|")
	_, section, found := strings.Cut(r.runbook, "\n## "+name+"\n")
	r.require(found, "%s has no heading %s", runbookFile, name)
	section, _, _ = strings.Cut(section, "\n## ")

	picked := slices.Clone(r.all)
	if open {
		picked = slices.DeleteFunc(picked, func(e explanation) bool { return slices.Contains(r.listed, e.reason) })
		rule = strings.Replace(rule, `"`+match[3]+`"`, `"`+strings.Join(r.listed, "|")+`"`, 1)
	} else {
		picked = slices.DeleteFunc(picked, func(e explanation) bool { return !slices.Contains(reasons, e.reason) })
		r.require(len(picked) == len(reasons), "each reason of %s must be in either the catalog or a table of %s", name, runbookFile)
		for _, reason := range reasons {
			r.require(!slices.Contains(r.listed, reason), "%s has a second alert, %s", reason, name)
			_, isFault := health.Lookup(model.Fault(reason))
			r.require(isFault || strings.Contains(section, generate.Code(reason)), "%s does not name %s under %s", runbookFile, reason, name)
		}
		r.listed = append(r.listed, reasons...)
	}
	return generatedText.ReplaceAllStringFunc(rule, func(text string) string {
		return annotation(generatedText.FindStringSubmatch(text)[1], picked, open)
	})
}

func (r *rewriter) require(holds bool, format string, args ...any) {
	if !holds {
		r.problems = append(r.problems, fmt.Errorf(format, args...))
	}
}
