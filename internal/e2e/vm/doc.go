// Package vm runs the .deb on Debian's kernel under QEMU, where devices are really
// unplugged, renamed and stalled. testdata/vm builds the guest. Run `make test-vm`.
package vm
