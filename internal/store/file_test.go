package store_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/hwaccel-project/hwaccel/internal/store"
)

// notStored names the fields that are left out of the file on purpose.
var notStored = map[string]bool{"History.RepeatFault": true}

// fill gives every field of a value something other than zero.
func fill(t *testing.T, v reflect.Value) {
	t.Helper()
	decoder, decodesItself := reflect.TypeAssert[interface{ UnmarshalJSON([]byte) error }](v.Addr())
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(1e9, 0).UTC()))
	case decodesItself:
		for _, text := range []string{"1", "true", `"x"`, `{"Major":9}`} {
			if decoder.UnmarshalJSON([]byte(text)) == nil {
				break
			}
		}
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if !notStored[v.Type().Name()+"."+field.Name] {
				fill(t, value)
			}
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0))
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString("x")
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
	require.False(t, v.IsZero(), v.Type())
}

func TestEveryFieldIsStored(t *testing.T) {
	var full store.State
	fill(t, reflect.ValueOf(&full).Elem())
	file := store.FileIn(t.TempDir(), "hwaccel/second")
	require.NoError(t, file.Save(full))
	loaded, err := file.Load()
	require.NoError(t, err)
	assert.Equal(t, full, loaded)
}

func TestLeftoversOfACrashAreRemoved(t *testing.T) {
	directory := t.TempDir()
	for _, name := range []string{".tmp-hwaccel.json123", ".tmp-other.json123"} {
		require.NoError(t, os.WriteFile(filepath.Join(directory, name), nil, 0o600))
	}
	store.FileIn(directory, "hwaccel").RemoveLeftovers()
	left, err := os.ReadDir(directory)
	require.NoError(t, err)
	assert.Equal(t, "[- .tmp-other.json123]", fmt.Sprint(left))
}

// A field without a tag would be stored under its Go name, and be lost when that changes.
func TestEveryStoredFieldHasATag(t *testing.T) {
	var full store.State
	fill(t, reflect.ValueOf(&full).Elem())
	file := store.FileIn(t.TempDir(), "hwaccel")
	require.NoError(t, file.Save(full))
	text, err := os.ReadFile(string(file))
	require.NoError(t, err)
	assert.Empty(t, regexp.MustCompile(`"[A-Z]\w*":`).FindAllString(string(text), -1))
}

// Each file was written by an earlier commit, with every field set. They never change.
func TestStoredFilesOpenWhole(t *testing.T) {
	for _, released := range []string{"testdata/version1.json", "testdata/version1-0.2.0.json"} {
		t.Run(released, func(t *testing.T) { opensWhole(t, released) })
	}
}

func opensWhole(t *testing.T, released string) {
	t.Helper()
	loaded, err := store.File(released).Load()
	require.NoError(t, err)
	file := store.FileIn(t.TempDir(), "hwaccel")
	require.NoError(t, file.Save(loaded))

	want, err := os.ReadFile(released)
	require.NoError(t, err)
	got, err := os.ReadFile(string(file))
	require.NoError(t, err)
	assert.JSONEq(t, string(want), string(got))
}
