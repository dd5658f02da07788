package augment

import (
	"encoding/json"
	"math"
	"testing"
)

func TestConditionNames(t *testing.T) {
	for name, want := range map[string]Condition{
		"clean": {}, "car@0": {Noise: "car", SNR: math.Copysign(0, -1)}, "air con@-2.5": {Noise: "air con", SNR: -2.5},
		"room@0.3": {RT60: 0.3}, "rir+telephone@5": {Measured: true, Noise: "telephone", SNR: 5},
		"crop@3+room@1+white@10+telephone": {Seconds: 3, RT60: 1, Noise: "white", SNR: 10, Telephone: true},
	} {
		if got, err := ParseCondition(name); err != nil || got != want || want.String() != name {
			t.Errorf("%s reads as %#v (%v) and is written %s", name, got, err, want)
		}
	}
	for _, name := range []string{"", "car", "car@", "@5", "car@NaN", "car@1000", "room@0", "room@300", "a@1+b@2", "room@1+rir", "crop@-1"} {
		if c, err := ParseCondition(name); err == nil {
			t.Errorf("%q reads as %#v", name, c)
		}
	}
}

func TestDescriptionsSurviveJSON(t *testing.T) {
	want := everything
	text, err := json.Marshal(want)
	var got Corruption
	if err != nil || json.Unmarshal(text, &got) != nil || got != want {
		t.Errorf("%s reads as %+v (%v)", text, got, err)
	}
}

func TestDescribeIsSeeded(t *testing.T) {
	c := Condition{Noise: "white", SNR: 5, RT60: 0.3, Seconds: 2}
	first := builtIn.Describe(c, 1, "a")
	if first != builtIn.Describe(c, 1, "a") || first == builtIn.Describe(c, 2, "a") || first == builtIn.Describe(c, 1, "b") {
		t.Error("a description must depend on the seed and the recording, and on nothing else")
	}
	if a, b := builtIn.DescribeAt(c, 1, "a", "car"), builtIn.DescribeAt(c, 1, "b", "car"); a.Seed != b.Seed || a.Noise.Offset == b.Noise.Offset {
		t.Errorf("one place must share its room but not its stretch of noise: %+v, %+v", a, b)
	}
	if clean := builtIn.Describe(Condition{}, 1, "a"); clean != (Corruption{}) {
		t.Errorf("clean is described as %+v", clean)
	}
}
