package augment

// Forget frees the generated noises and the simulated rooms, which take hundreds of megabytes.
// Each is made again if it is needed.
func Forget() {
	for _, g := range generators {
		g.loops.values.Clear()
	}
	simulatedRooms.values.Clear()
}
