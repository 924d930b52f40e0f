package fleet

// otherMachines have no GPU of NVIDIA's.
func otherMachines() []Machine {
	return []Machine{}
}
