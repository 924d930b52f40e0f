package hwaccelreceiver

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

// statusReporter tells the collector when a source fails or recovers. A failed
// device is not reported here: reporting it is the receiver working as it should.
type statusReporter struct {
	mu    sync.Mutex
	hosts []component.Host
	down  []string
}

func (s *statusReporter) add(host component.Host) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts = append(s.hosts, host)
}

// stop keeps an interrupted last scrape from being reported as a recovery.
func (s *statusReporter) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hosts = nil
}

func (s *statusReporter) update(sources []model.SourceStatus) {
	var down []string
	var causes []error
	for _, source := range sources {
		if !source.Up {
			down = append(down, source.Name)
			causes = append(causes, fmt.Errorf("%s: %s", source.Name, source.Error))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if slices.Equal(down, s.down) {
		return
	}
	s.down = down
	event := componentstatus.NewEvent(componentstatus.StatusOK)
	if len(down) > 0 {
		event = componentstatus.NewRecoverableErrorEvent(errors.Join(causes...))
	}
	for _, host := range s.hosts {
		componentstatus.ReportStatus(host, event)
	}
}
