package folds

import (
	"maps"
	"strings"
	"testing"
)

func TestDealGivesEachLabelOneFoldInTurn(t *testing.T) {
	got := Deal(strings.Fields("e a e b a c d"), 3)
	if expected := map[string]int{"e": 0, "a": 1, "b": 2, "c": 0, "d": 1}; !maps.Equal(got, expected) {
		t.Errorf("got %v, expected %v", got, expected)
	}
}
