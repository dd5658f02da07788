package corpus

// idTable numbers ids in order of appearance.
type idTable struct {
	ids       []string
	positions map[string]int32
	last      int32
	jumped    bool // the last id was not next to the one before it
}

// find tries the previous id and the one after it first, since most lists run through their ids in order.
func (t *idTable) find(id []byte) (position int32, found bool) {
	for i := t.last; !t.jumped && i <= t.last+1 && int(i) < len(t.ids); i++ {
		if t.ids[i] == string(id) {
			t.last = i
			return i, true
		}
	}
	if position, found = t.positions[string(id)]; found {
		t.last, t.jumped = position, uint32(position-t.last) > 1
	}
	return position, found
}

func (t *idTable) intern(id []byte) int32 {
	if position, found := t.find(id); found {
		return position
	}
	if t.positions == nil {
		t.positions = map[string]int32{}
	}
	t.last = int32(len(t.ids))
	t.ids = append(t.ids, string(id))
	t.positions[t.ids[t.last]] = t.last
	return t.last
}
