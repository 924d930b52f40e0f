package netdev

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestInterfaceMustBeTheOneAtTheAddress(t *testing.T) {
	for _, name := range []string{"lo", "no-such-name"} {
		_, err := Read(name, "0000:1a:00.0")
		require.ErrorIs(t, err, ErrOtherNamespace, name)
	}
}
