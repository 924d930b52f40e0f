package config

import (
	"errors"
	"fmt"
	"regexp"
	"sync"
)

// maxPodLabels bounds what one pod adds to each of its series.
const maxPodLabels = 16

var (
	// labelKey is compiled at its first use, since its counted repeats take 270 kB.
	labelKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([a-z0-9][a-z0-9.-]{0,252}/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$`)
	})
	notInLabelName = regexp.MustCompile(`[^A-Za-z0-9]+`)
)

// AsksAPIServer reports whether the pods' metadata is wanted.
func (w Workloads) AsksAPIServer() bool { return w.PodMetadata || len(w.PodLabels) > 0 }

func (p *problems) workloads(w Workloads) {
	const key = "workloads.pod_labels"
	if w.AsksAPIServer() && w.KubeletSocket == "" {
		p.add("workloads", errors.New("pod_metadata and pod_labels need kubelet_socket, which says what pod holds a device"))
	}
	if len(w.PodLabels) > maxPodLabels {
		p.add(key, fmt.Errorf("has %d labels, and the limit is %d", len(w.PodLabels), maxPodLabels))
		return
	}
	inPrometheus := map[string]string{}
	for _, label := range w.PodLabels {
		name := notInLabelName.ReplaceAllString(label, "_")
		if other, taken := inPrometheus[name]; taken {
			p.add(key, fmt.Errorf("%q and %q would be one label in Prometheus", other, label))
		} else if !labelKey().MatchString(label) {
			p.add(key, fmt.Errorf("%.100q is not the key of a label, such as team or app.kubernetes.io/name", label))
		}
		inPrometheus[name] = label
	}
}
