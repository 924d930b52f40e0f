package history

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/model"
)

func TestAFileThatIsCutAnywhereLosesOnlyItsLastRecord(t *testing.T) {
	data := eventful(t).bytes()
	whole := parse(data).Records
	require.Len(t, whole, bytes.Count(data, []byte("\n")))
	next, err := encode(&whole[0])
	require.NoError(t, err)
	for n := range data {
		// Some file systems leave zeros where the data had not arrived.
		cut := slices.Concat(data[:n], make([]byte, n%3*100), next)
		complete := bytes.Count(data[:n+1], []byte("\n"))
		require.Equal(t, append(slices.Clone(whole[:complete]), whole[0]), parse(cut).Records, "cut at %d", n)
	}
}

func TestOneWrongByteCostsOneRecordAndChangesNone(t *testing.T) {
	data := eventful(t).bytes()
	whole := parse(data).Records
	for i := range data {
		damaged := slices.Clone(data)
		damaged[i] ^= 1 << (i % 7)
		got := parse(damaged)
		require.GreaterOrEqual(t, len(got.Records), len(whole)-1, "byte %d", i)
		require.Subset(t, whole, got.Records, "byte %d", i)
		require.True(t, got.Newer == 0 && (got.Damaged > 0 || len(got.Records) == len(whole)), "byte %d: a loss is told of", i)
	}
}

func TestOnlyTheOwnerCanReadTheFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no modes")
	}
	info, err := os.Stat(string(eventful(t).file))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
}

func lineOf(record string) string {
	return fmt.Sprintf("%s%d,\"record\":%s}\n", marker, crc32.ChecksumIEEE([]byte(record)), record)
}

func TestWhatANewerReleaseWroteOutlastsThisOne(t *testing.T) {
	newer := lineOf(`{"version":2,"time":17}`) + lineOf(`{"version":1,"time":"2026-03-01T00:00:00Z","kind":"novel","color":"red"}`)
	contents := parse([]byte(newer))
	assert.Equal(t, 1, contents.Newer)
	assert.Zero(t, contents.Damaged)
	assert.Equal(t, []string{"novel"}, story(contents.Records))
	assert.Equal(t, newer, string(compact([]byte(newer+"damage"), contents.Records[0].Time, maxSize)))
}

func TestAStormPushesOutNothingElseAndIsCounted(t *testing.T) {
	r := newRig(t)
	r.limit = 100_000
	r.restart()
	r.xid(0, 31, "the first")
	r.xid(0, 48, "rare")
	r.fault(0, model.FaultFatalError, "Xid 48")
	r.scrape(time.Minute)
	before, sent := story(r.records()), int64(1)
	for i := range 800 {
		for range 16 {
			r.xid(0, 31, strings.Repeat("storm ", 80))
			sent++
		}
		if r.queue(10 * time.Second); i%20 == 19 {
			require.NoError(t, r.log.Flush())
			require.LessOrEqual(t, len(r.bytes()), r.limit)
		}
	}
	r.xid(0, 31, "the last")
	r.scrape(time.Second)
	after := story(r.records())
	assert.Equal(t, before, after[:len(before)])
	assert.Equal(t, "driver_error gpu0 NVRM: the last", after[len(after)-1])
	assert.Equal(t, sent+1, timesOf(r.records(), 31))
}

func TestAFlappingFaultPushesOutNoOther(t *testing.T) {
	r := eventful(t)
	before := story(r.records())
	r.limit = 50_000
	r.restart()
	for i := range 1000 {
		r.faults = nil
		if i%2 == 0 {
			r.fault(0, "too_hot", "hot")
		}
		if r.queue(time.Minute); i%50 == 49 {
			require.NoError(t, r.log.Flush())
		}
	}
	assert.LessOrEqual(t, len(r.bytes()), r.limit)
	assert.Equal(t, before, story(r.records())[:len(before)])
}

func TestCompactionKeepsItsLimitWhateverTheRecords(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		var data []byte
		codes, limit := 1+random.Int64N(200), 1000+random.IntN(30_000)
		for i := range 200 {
			r := Record{Time: time.Unix(int64(i), 0), Kind: KindDriverError, Code: model.Some(random.Int64N(codes)), Text: strings.Repeat("x", random.IntN(600))}
			if i == 0 {
				r = Record{Time: r.Time, Kind: KindFault}
			}
			line, err := encode(&r)
			require.NoError(t, err)
			data = append(data, line...)
		}
		kept := compact(data, time.Time{}, limit)
		require.LessOrEqual(t, len(kept), limit, "seed %d", seed)
		contents := parse(kept)
		require.Zero(t, contents.Damaged, "seed %d", seed)
		require.Equal(t, KindFault, contents.Records[0].Kind, "seed %d: errors of many codes push out no fault", seed)
		require.True(t, slices.IsSortedFunc(contents.Records, func(a, b Record) int { return a.Time.Compare(b.Time) }), "seed %d", seed)
	}
}

func TestNinetyDaysAreKeptAndWhatStillStands(t *testing.T) {
	r := eventful(t)
	r.fault(0, model.FaultPCIeWidth, "x8")
	r.scrape(time.Minute)
	all := story(r.records())
	for range 90 {
		r.scrape(day)
	}
	assert.Equal(t, all, story(r.records()))
	r.scrape(2 * day)
	standing := []string{"boot", "fault gpu0 pcie_width x8", "verdict unhealthy"}
	assert.Equal(t, standing, story(r.records()))
	assert.Len(t, Find(r.records(), "serial1"), 1, "a device that is there is still described")
	r.restart()
	r.scrape(time.Minute)
	assert.Equal(t, standing, story(r.records()))
}

func TestAClockThatIsYearsAheadAtBootExpiresNothing(t *testing.T) {
	r := eventful(t)
	before := story(r.records())
	r.now = r.now.AddDate(50, 0, 0)
	r.reboot()
	r.scrape(time.Minute)
	assert.Equal(t, append(before, "boot", "verdict healthy"), story(r.records()))
}

func TestWhatCannotBeWrittenWaits(t *testing.T) {
	r := eventful(t)
	directory := filepath.Dir(string(r.file))
	require.NoError(t, os.Rename(directory, directory+".away"))
	require.NoError(t, os.WriteFile(directory, nil, 0o600))
	r.xid(0, 48, "meanwhile")
	r.queue(time.Minute)
	require.ErrorContains(t, r.log.Flush(), "the history is not stored")

	require.NoError(t, os.Remove(directory))
	require.NoError(t, os.Rename(directory+".away", directory))
	r.scrape(time.Minute)
	assert.Equal(t, int64(1), timesOf(r.records(), 48))
	assert.Equal(t, int64(1), timesOf(r.records(), 79))
}

func TestADiskThatHangsForLongCostsNoError(t *testing.T) {
	r := newRig(t)
	r.xid(0, 48, "early")
	for range 2 * maxWaiting {
		r.queue(time.Second)
	}
	assert.Len(t, r.log.waiting, maxWaiting)
	r.scrape(time.Second)
	assert.Equal(t, int64(1), timesOf(r.records(), 48))
}

// The fuzzer cannot find a checksum, so its second input is given one.
func FuzzRead(f *testing.F) {
	data := eventful(f).bytes()
	for line := range bytes.Lines(data) {
		_, record, _ := bytes.Cut(line, []byte(`"record":`))
		f.Add(line[:len(line)/2], string(record[:len(record)-2]))
	}
	good := parse(data).Records[:1]
	first, _, _ := bytes.Cut(data, []byte("\n"))
	f.Fuzz(func(t *testing.T, junk []byte, record string) {
		file := slices.Concat(junk, []byte(lineOf(record)+lineOf(record)), junk, first, junk)
		records := parse(file).Records
		require.Subset(t, records, good, "nothing around a record costs it")
		NewDraft(records).Drafted()
		for _, r := range records {
			Abridge(Select(records, Find(records, r.Device.Name), nil), 0, time.Hour)
		}
		const limit = 500
		kept := compact(file, time.Time{}, limit)
		require.LessOrEqual(t, len(kept), limit)
		require.Zero(t, parse(kept).Damaged)
	})
}

func BenchmarkFullFile(b *testing.B) {
	one := eventful(b).bytes()
	data := bytes.Repeat(one, maxSize/len(one))
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			parse(data)
		}
	})
	b.Run("compact", func(b *testing.B) {
		for b.Loop() {
			compact(data, time.Time{}, maxSize/2)
		}
	})
}
