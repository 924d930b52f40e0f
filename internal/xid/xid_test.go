package xid_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/hwaccel-project/hwaccel/internal/model"
	"github.com/hwaccel-project/hwaccel/internal/xid"
)

func TestBlame(t *testing.T) {
	for blame, codes := range map[model.Blame][]int64{
		model.BlameHardware:    {48, 62, 64, 74, 79, 95, 119, 120, 140, 143, 156},
		model.BlameApplication: {13, 31, 43},
		model.BlameNone:        {45, 63, 94, 154},
		model.BlameUnknown:     {-1, 0, 999, 20034},
	} {
		for _, code := range codes {
			entry := xid.Lookup(model.Xid, code)
			assert.Equal(t, blame, entry.Blame, "Xid %d", code)
			assert.NotEmpty(t, entry.Meaning)
			assert.NotEmpty(t, entry.Action)
		}
	}
	assert.Equal(t, model.BlameHardware, xid.Lookup(model.SXid, 20034).Blame)
	assert.Equal(t, model.BlameNone, xid.Lookup(model.SXid, 12028).Blame)
	assert.Equal(t, model.BlameUnknown, xid.Lookup(model.SXid, 79).Blame)
}

func TestEachCodeIsListedOnce(t *testing.T) {
	seen := map[string]bool{}
	for _, group := range xid.All() {
		assert.True(t, slices.IsSorted(group.Codes), group.Meaning)
		for _, code := range group.Codes {
			key := fmt.Sprint(group.Kind, " ", code)
			assert.False(t, seen[key], key)
			seen[key] = true
			assert.Equal(t, group.Entry, xid.Lookup(group.Kind, code))
		}
	}
}

func TestOnlyHardwareLatchesWithoutASeverity(t *testing.T) {
	for _, group := range xid.All() {
		for _, code := range group.Codes {
			if xid.FaultOf(model.DriverError{Kind: group.Kind, Code: code}) != "" {
				assert.Equal(t, model.BlameHardware, group.Blame, group.Kind.Label(code))
			}
		}
	}
}

func TestSeverityOf(t *testing.T) {
	for text, want := range map[string]xid.Severity{
		"NETIR_LINK_EVT  Fatal   XC0 i0 Link 08 (0x004505c6)":                               xid.Fatal,
		"pid=7, name=python3, RLW_SRC_TRACK Fatal XC0 i0 Link 00 (0x7)":                     xid.Fatal,
		"pid='<unknown>', name=<unknown>, NVLink: fatal error detected on link 1(0x0, 0x0)": xid.Fatal,
		"Fatal, Link 30 LTSSM Fault Up":                                                     xid.Fatal,
		"RLW_SRC_TRACK Nonfatal XC0 i0 Link 00 (0x7)":                                       xid.Nonfatal,
		"Non-fatal, Link 57 fatal counter":                                                  xid.Nonfatal,
		"pid=7, name=a, Fatal, b, RLW_SRC_TRACK Nonfatal XC0 i0 Link 00":                    xid.Nonfatal,
		"pid=7, name=fatal, Ch 00000008":                                                    xid.Unstated,
		`pid=7, name=donn\xc3\xa9es-fatal, RLW_SRC_TRACK Nonfatal XC0`:                      xid.Nonfatal,
		`pid=7, name=\xc3\xa9 non-fatal \xc3\xa9, RLW_SRC_TRACK Fatal XC0`:                  xid.Fatal,
		`pid=7, name=\x5c, fatal \x5c, RLW_SRC_TRACK Nonfatal XC0`:                          xid.Nonfatal,
		"": xid.Unstated,
	} {
		assert.Equal(t, want, xid.SeverityOf(text), text)
	}
}
