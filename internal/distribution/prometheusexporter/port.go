package prometheusexporter

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/xpdata/pref"
	"go.uber.org/zap"

	"github.com/hwaccel-project/hwaccel/internal/distribution/scrape"
)

// port serves the latest scrape of each receiver.
type port struct {
	cfg      *Config
	settings component.TelemetrySettings
	server   *http.Server
	serving  sync.WaitGroup

	mu      sync.Mutex
	scrapes []keptScrape
	page    *page // nil until the scrapes are asked for
	asked   time.Time
}

type keptScrape struct {
	receiver component.ID
	metrics  func() pmetric.Metrics
	arrived  time.Time
}

// page makes each encoding at most once, for all requests. Neither holds the port's lock, so no request delays a scrape.
type page struct{ text, gzipped func() []byte }

func newPort(cfg *Config, settings component.TelemetrySettings) *port {
	return &port{cfg: cfg, settings: settings}
}

func (p *port) start(ctx context.Context, host component.Host) error {
	mux := http.NewServeMux()
	mux.Handle("/metrics", p)
	server, err := p.cfg.Standard.ServerConfig.ToServer(ctx, host.GetExtensions(), p.settings, mux)
	if err != nil {
		return err
	}
	listener, err := p.cfg.Standard.ServerConfig.ToListener(ctx)
	if err != nil {
		return err
	}
	p.server = server
	p.serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, net.ErrClosed) {
			componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
		}
	})
	return nil
}

// close frees the address, and waits for no client.
func (p *port) close(context.Context) error {
	if p.server == nil {
		return nil
	}
	defer p.serving.Wait()
	return p.server.Close()
}

func (p *port) keep(ctx context.Context, metrics pmetric.Metrics) error {
	info, _ := scrape.FromContext(ctx)
	if info.Interrupted {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	kept := func() pmetric.Metrics { return metrics }
	if time.Since(p.asked) > p.cfg.Standard.MetricExpiration {
		kept = pack(metrics)
	} else {
		// Under the feature gate pdata.useProtoPooling, the collector reuses a batch that nobody has claimed.
		pref.RefMetrics(metrics)
	}
	p.scrapes = slices.DeleteFunc(p.scrapes, func(s keptScrape) bool { return s.receiver == info.Receiver })
	p.scrapes, p.page = append(p.scrapes, keptScrape{info.Receiver, kept, time.Now()}), nil
	return nil
}

// pack keeps a scrape in a sixth of its memory, for a port that nobody asks, as on a node that pushes.
func pack(metrics pmetric.Metrics) (unpack func() pmetric.Metrics) {
	packed, _ := (&pmetric.ProtoMarshaler{}).MarshalMetrics(metrics) // it never fails
	return func() pmetric.Metrics {
		unpacked, _ := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(packed) // nor does this, on those bytes
		return unpacked
	}
}

// take empties the port, and returns what it would have served.
func (p *port) take() []pmetric.Metrics {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.expire()
	all := metricsOf(p.scrapes)
	p.scrapes, p.page = nil, nil
	return all
}

func (p *port) expire() {
	before := len(p.scrapes)
	p.scrapes = slices.DeleteFunc(p.scrapes, func(s keptScrape) bool { return time.Since(s.arrived) > p.cfg.Standard.MetricExpiration })
	if len(p.scrapes) < before {
		p.page = nil
	}
}

func metricsOf(scrapes []keptScrape) (all []pmetric.Metrics) {
	for _, s := range scrapes {
		all = append(all, s.metrics())
	}
	return all
}

func (p *port) currentPage() *page {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.asked = time.Now()
	if p.expire(); p.page == nil {
		scrapes := slices.Clone(p.scrapes)
		text := sync.OnceValue(func() []byte {
			text, err := render(p.cfg, metricsOf(scrapes))
			if err != nil {
				p.settings.Logger.Error("Some series cannot be served", zap.Error(err))
			}
			return text
		})
		p.page = &page{text, sync.OnceValue(func() []byte { return compress(text()) })}
	}
	return p.page
}

// acceptsGzip matches gzip in Accept-Encoding, unless its weight is 0 (RFC 9110, 12.5.3).
var acceptsGzip = regexp.MustCompile(`(?i)(^|,)\s*gzip\s*($|,|;\s*q=(1|0\.0*[1-9]))`)

func (p *port) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	page, header := p.currentPage(), w.Header()
	body := page.text()
	if acceptsGzip.MatchString(r.Header.Get("Accept-Encoding")) {
		body = page.gzipped()
		header.Set("Content-Encoding", "gzip")
	}
	header.Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	header.Set("Content-Length", strconv.Itoa(len(body)))
	header.Add("Vary", "Accept-Encoding")
	_, _ = w.Write(body) // fails only if the client has left
}

var compressors = sync.Pool{New: func() any {
	w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for an unknown level
	return w
}}

func compress(text []byte) []byte {
	var out bytes.Buffer
	w := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&out)
	_, _ = w.Write(text) // a buffer takes everything
	_ = w.Close()
	return out.Bytes()
}
