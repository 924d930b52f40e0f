//go:build integration

package vm

import (
	"encoding/json"
	"net"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// channel speaks the JSON protocol that QEMU's monitor and its guest agent share:
// https://www.qemu.org/docs/master/interop/qmp-spec.html
type channel struct {
	conn    net.Conn
	replies *json.Decoder
}

// none stands for no arguments, or for an empty result.
type none struct{}

// newChannel also returns the other end, to be passed to QEMU and then closed.
func newChannel(tb testing.TB) (*channel, *os.File) {
	tb.Helper()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	require.NoError(tb, err)
	ours := os.NewFile(uintptr(pair[0]), "ours")
	defer ours.Close()
	conn, err := net.FileConn(ours)
	require.NoError(tb, err)
	tb.Cleanup(func() { conn.Close() })
	return &channel{conn, json.NewDecoder(conn)}, os.NewFile(uintptr(pair[1]), "QEMU's")
}

// call executes a command, and returns its result.
func call[Result, Arguments any](tb testing.TB, c *channel, command string, arguments Arguments) Result {
	tb.Helper()
	require.NoError(tb, c.conn.SetDeadline(time.Now().Add(patience)))
	require.NoError(tb, json.NewEncoder(c.conn).Encode(struct {
		Execute   string    `json:"execute"`
		Arguments Arguments `json:"arguments"`
	}{command, arguments}), command)
	// The greeting and events have neither field.
	for {
		var reply struct {
			Return *Result
			Error  *struct{ Desc string }
		}
		require.NoError(tb, c.replies.Decode(&reply), command)
		require.Nil(tb, reply.Error, command)
		if reply.Return != nil {
			return *reply.Return
		}
	}
}
