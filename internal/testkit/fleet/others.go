package fleet

// otherMachines have no GPU of NVIDIA's.
func otherMachines() []Machine {
	return []Machine{MI300X(), MI300XVF()}
}
