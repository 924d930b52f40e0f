package status

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/schema"
	"github.com/hwaccel-project/hwaccel/internal/workload"
)

// maxAskers bounds the answers that one user may leave unread.
const maxAskers = 64

// Publisher keeps a collector's status file, and tells users their own jobs while those are private.
type Publisher struct {
	name     string
	interval time.Duration
	tidy     sync.Once

	mu       sync.Mutex
	closed   bool
	listener net.Listener
	answers  map[string]func() ([]byte, error) // by uid
	askers   map[string]int
}

// NewPublisher touches nothing. The interval is that between scrapes.
func NewPublisher(name string, interval time.Duration) *Publisher {
	return &Publisher{name: name, interval: interval, askers: map[string]int{}}
}

// Publish replaces the file. It keeps the snapshot, and is not called while an earlier call runs.
func (p *Publisher) Publish(s *model.Snapshot) error {
	p.tidy.Do(func() {
		schema.RemoveLeftovers(p.name)
		schema.RemoveLeftovers(p.name + privateSuffix)
	})
	err := Write(p.name, s, p.interval)
	if !s.PrivateJobs {
		p.stopListening()
		return err
	}
	answers := map[string]func() ([]byte, error){}
	add := func(uid string) {
		answers[uid] = sync.OnceValues(func() ([]byte, error) { return json.Marshal(encode(workload.VisibleTo(s, uid), p.interval)) })
	}
	add(workload.Nobody)
	add("0")
	for i := range s.Usage.Allocations {
		add(s.Usage.Allocations[i].Owner.UID)
	}
	p.mu.Lock()
	p.answers = answers
	listens := p.listener != nil
	p.mu.Unlock()
	if err != nil || listens {
		return err
	}
	if err := p.listen(); err != nil {
		return fmt.Errorf("users cannot ask for their own jobs: %w", err)
	}
	return nil
}

// Close leaves the files, from which the next collector goes on.
func (p *Publisher) Close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.stopListening()
}

// listen holds no lock while it uses the disk, which may hang.
func (p *Publisher) listen() error {
	socket := p.name + socketSuffix
	_ = os.Remove(socket) // a collector that was killed leaves it
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	// By the time that we close it, it may be our successor's.
	listener.SetUnlinkOnClose(false)
	err = os.Chmod(socket, 0o666)
	p.mu.Lock()
	defer p.mu.Unlock()
	if err != nil || p.closed {
		return errors.Join(err, listener.Close())
	}
	p.listener = listener
	go p.serve(listener)
	return nil
}

func (p *Publisher) stopListening() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		_ = p.listener.Close() // it fails only when called twice
		p.listener = nil
	}
}

func (p *Publisher) serve(listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // we are out of descriptors or memory
			time.Sleep(socketTimeout / 10)
		default:
			p.answer(conn)
		}
	}
}

// answer reads nothing from the connection: the kernel says who asks.
func (p *Publisher) answer(conn *net.UnixConn) {
	uid, err := peerUID(conn)
	p.mu.Lock()
	defer p.mu.Unlock()
	// Users without a job count as one, since a user's containers have many uids.
	if p.answers[uid] == nil {
		uid = workload.Nobody
	}
	if err != nil || p.askers[uid] == maxAskers {
		_ = conn.Close()
		return
	}
	p.askers[uid]++
	go func(answer func() ([]byte, error)) {
		if data, err := answer(); err == nil && conn.SetDeadline(time.Now().Add(socketTimeout)) == nil {
			_, _ = conn.Write(data) // the asker reports an answer that is cut short
		}
		_ = conn.Close()
		p.mu.Lock()
		defer p.mu.Unlock()
		p.askers[uid]--
	}(p.answers[uid])
}
