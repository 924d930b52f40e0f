//go:build linux && cgo

package nvidia_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/testkit/fakenvml"
)

func (n *node) nvlink() model.Interconnect {
	n.Helper()
	a := n.gpu()
	require.Len(n, a.Interconnects, 1)
	return a.Interconnects[0]
}

func TestLinkBytesAreATotalThatNeverFalls(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	g := &n.GPUs[0]
	assert.Equal(t, some(18<<30), n.nvlink().SentBytes)
	g.Links[2].SentKiB += 1 << 20
	assert.Equal(t, some(19<<30), n.nvlink().SentBytes)

	g.Links[2].State = fakenvml.LinkDown
	assert.Equal(t, some(19<<30), n.nvlink().SentBytes, "a link takes its counters down with it")
	g.Links[2].State, g.Links[2].SentKiB = fakenvml.LinkUp, 3<<20
	assert.Equal(t, some(20<<30), n.nvlink().SentBytes)

	g.FieldReturns = map[int64]fakenvml.Return{138: fakenvml.Unknown}
	c := n.nvlink()
	assert.Zero(t, c.SentBytes)
	assert.True(t, c.ReceivedBytes.Known())
}

func TestLinkStates(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	links := n.GPUs[0].Links
	for i := range 6 {
		links[i].State = fakenvml.LinkDown
	}
	links[6].State = fakenvml.LinkAsleep
	c := n.nvlink()
	assert.Equal(t, model.Some(12), c.Usable())
	assert.Equal(t, model.Link{Number: 0, State: model.LinkDown}, c.Links[0])
	assert.Equal(t, model.LinkAsleep, c.Links[6].State)
	assert.True(t, c.Links[6].Bandwidth.Known())

	for range 5 {
		n.read()
	}
	links[0].State, links[0].MBps = fakenvml.LinkUp, 25000
	assert.Equal(t, model.Link{
		State: model.LinkUp, PeerAddress: "0000:83:00.0", LinkStats: model.LinkStats{Bandwidth: some(25e9)},
	}, n.nvlink().Links[0], "a link that comes up late is learnt at once")

	for i := range links {
		links[i].State = fakenvml.LinkDown
	}
	assert.Equal(t, model.Some(18), n.nvlink().Count(model.LinkDown))
}

func TestLinksOfADriverWithoutTheirFields(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.GPUs[0].FieldReturns = map[int64]fakenvml.Return{164: fakenvml.NotSupported, 165: fakenvml.NotSupported}
	n.GPUs[0].Links[5].State = fakenvml.LinkDown
	c := n.nvlink()
	assert.Equal(t, model.Some(17), c.Usable())
	assert.Equal(t, some(26_562_000_000), c.Links[17].Bandwidth)
}

func TestPerLinkCountersOfNVLink5(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	n.cfg.NVIDIA.PerLink = true
	n.GPUs[0].NVLink5 = true
	n.GPUs[0].Links[4] = fakenvml.Link{
		State: fakenvml.LinkUp, MBps: 53125, Peer: "ffffffff:ff:ff.0", ToSwitch: true,
		SentKiB: 1, ReceivedKiB: 2, Replays: 3, Recoveries: 4, CRCErrors: 5,
	}
	errors := []model.Counter{{Name: "receive", Count: 3}, {Name: "link_recovery", Count: 4}, {Name: "symbol", Count: 5}}
	c := n.nvlink()
	assert.Equal(t, model.Link{Number: 4, State: model.LinkUp, BitErrorRatio: model.Some(0.0), LinkStats: model.LinkStats{
		Bandwidth: some(53_125_000_000), SentBytes: some(1024), ReceivedBytes: some(2048), Errors: errors,
	}}, c.Links[4])
	assert.Equal(t, errors, c.Errors)
	assert.Equal(t, some(17<<30+1024), c.SentBytes)
}

func TestLinksThatMIGSwitchesOffAreNotDown(t *testing.T) {
	t.Parallel()
	n := newNode(t, 1)
	g := &n.GPUs[0]
	g.MIG = []fakenvml.Instance{{}} // the mode is on, and there is no instance yet
	assert.Equal(t, model.Some(18), n.nvlink().Usable())
	for i := range g.Links {
		g.Links[i].State = fakenvml.LinkDown
	}
	assert.Empty(t, n.gpu().Interconnects)
}
