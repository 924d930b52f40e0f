package query

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"math"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/libcall"
	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/source/pci"
)

func TestConstantsAreThoseOfTheHeader(t *testing.T) {
	module, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/NVIDIA/go-nvml").Output()
	require.NoError(t, err)
	file, err := parser.ParseFile(token.NewFileSet(), "constants.go", nil, parser.ParseComments)
	require.NoError(t, err)

	program := "#include <nvml.h>\n"
	for node := range ast.Preorder(file) {
		if constant, ok := node.(*ast.ValueSpec); ok {
			name := strings.TrimSpace(constant.Comment.Text())
			require.NotEmpty(t, name, "%s needs its name in the header as a comment", constant.Names[0])
			program += fmt.Sprintf("_Static_assert(%s == %s, %[1]q);\n", name, types.ExprString(constant.Values[0]))
		}
	}
	require.Contains(t, program, "NVML_SUCCESS")
	gcc := exec.CommandContext(t.Context(), "gcc", "-fsyntax-only", "-I", strings.TrimSpace(string(module))+"/pkg/nvml", "-x", "c", "-")
	gcc.Stdin = strings.NewReader(program)
	out, err := gcc.CombinedOutput()
	require.NoError(t, err, "%s", out)
}

func TestDecodeReadsOnlyTheBytesOfItsType(t *testing.T) {
	unknown := model.Opt[int64]{}
	for _, c := range []struct {
		kind uint32
		bits uint64
		want model.Opt[int64]
	}{
		{typeUnsignedShort, 0xa5a5a5a5_a5a50007, model.Some[int64](7)},
		{typeUnsignedInt, 0xa5a5a5a5_80000000, model.Some[int64](1 << 31)},
		{typeUnsignedInt, math.MaxUint32, unknown},
		{typeSignedInt, 0xa5a5a5a5_00000007, model.Some[int64](7)},
		{typeSignedInt, 0xfffffff8, unknown},
		{typeUnsignedLong, math.MaxUint32, model.Some[int64](math.MaxUint32)},
		{typeUnsigned64, math.MaxUint64, unknown},
		{typeDouble, math.Float64bits(41), model.Some[int64](41)},
		{typeDouble, math.Float64bits(math.NaN()), unknown},
		{99, 7, unknown},
	} {
		assert.Equal(t, c.want, decode(libcall.Field{Type: c.kind, Bits: c.bits}), "%+v", c)
	}
}

func TestEventGoesToTheGPUThatItNames(t *testing.T) {
	var heard []string
	d := New(nil, Options{}, Hooks{Xid: func(_ int, device string, code int64) { heard = append(heard, fmt.Sprint(device, " ", code)) }})
	for _, name := range []string{"first", "second"} {
		d.gpus = append(d.gpus, &gpu{Driver: d})
		d.gpus[len(d.gpus)-1].device.Store(&name)
	}
	for _, event := range [][]uint64{{1, eventXid, 48}, {math.MaxUint64, eventXid, 31}, {1, eventUnavailable, 0}, {1, 0x1, 7}} {
		d.gpus[0].announce(answer{values: event})
	}
	assert.Equal(t, []string{"second 48", "first 31"}, heard)
}

func FuzzDecode(f *testing.F) {
	for kind := range uint32(8) {
		f.Add(kind, uint64(1)<<63|1<<31)
	}
	f.Fuzz(func(t *testing.T, kind uint32, bits uint64) {
		n, _ := decode(libcall.Field{Type: kind, Bits: bits}).Get()
		assert.GreaterOrEqual(t, n, int64(0))
	})
}

func FuzzAddress(f *testing.F) {
	f.Add("0000000F:3B:00.0")
	f.Add(strings.Repeat("\xff", 40))
	f.Fuzz(func(t *testing.T, id string) {
		got := answer{text: id}.address()
		again, _ := pci.ParseAddress(got)
		assert.Equal(t, again, got)
	})
}
