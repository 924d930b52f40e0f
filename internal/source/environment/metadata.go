package environment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/backoff"
)

// The limits on requests to a metadata service.
const (
	attemptTimeout  = 5 * time.Second
	maxResponseSize = 1 << 20
	firstBackoff    = 10 * time.Second
	maxBackoff      = 10 * time.Minute
)

// metadataService queries a cloud's metadata service in the background, until one attempt succeeds.
type metadataService struct {
	base    string
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
	timeout time.Duration
	now     func() time.Time

	attempts sync.WaitGroup
	mu       sync.Mutex
	cancel   context.CancelFunc // set while an attempt runs
	done     bool               // an attempt has succeeded, or close was called
	result   instance
	err      error
	backoff  time.Duration
	retryAt  time.Time
}

func newMetadataService(now func() time.Time) *metadataService {
	// All four providers serve on this address, so no name is resolved.
	return &metadataService{base: "http://169.254.169.254", dial: new(net.Dialer).DialContext, timeout: attemptTimeout, now: now}
}

// poll returns the outcome of the last attempt at once, and starts another if one is due.
func (s *metadataService) poll(provider string) (instance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fetch := fetchers[provider]; fetch != nil && !s.done && s.cancel == nil && !s.now().Before(s.retryAt) {
		var ctx context.Context
		ctx, s.cancel = context.WithTimeout(context.Background(), s.timeout)
		s.attempts.Go(func() { s.finish(fetch(ctx, s)) })
	}
	return s.result, s.err
}

func (s *metadataService) finish(result instance, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cancel()
	s.cancel = nil
	if err == nil && result.id == "" {
		err = errors.New("the answer names no instance")
	}
	s.err = err
	if err == nil {
		s.result, s.done = result, true
		return
	}
	s.backoff = backoff.Next(s.backoff, firstBackoff, maxBackoff)
	s.retryAt = s.now().Add(s.backoff)
}

func (s *metadataService) close() {
	s.mu.Lock()
	s.done = true
	if s.cancel != nil {
		s.cancel()
	}
	s.mu.Unlock()
	s.attempts.Wait()
}

// request makes one request, with the header that the service requires.
func (s *metadataService) request(ctx context.Context, method, path, header, value string) ([]byte, error) {
	body, err := s.roundTrip(ctx, method, path, header, value)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	return body, nil
}

func (s *metadataService) roundTrip(ctx context.Context, method, path, header, value string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.base+path, http.NoBody)
	if err != nil {
		return nil, err
	}
	request.Header.Set(header, value)
	// A bare transport has no proxy, and follows no redirect. The dial is tied to
	// ctx because a transport lets it outlive the request.
	transport := http.Transport{
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			return s.dial(ctx, network, address)
		},
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxResponseSize,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", response.StatusCode)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxResponseSize+1))
	if len(body) > maxResponseSize {
		return nil, fmt.Errorf("the answer is larger than %d bytes", maxResponseSize)
	}
	return body, err
}
