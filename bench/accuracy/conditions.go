package main

import (
	"fmt"
	"slices"
	"strings"
)

// A version is a corpus as timbre augment renders it under one condition.
type version struct{ corruption string }

var clean = version{corruption: "clean"}

func (v version) String() string { return v.corruption }

// A condition is one row of the table. Its enrolment is clean.
type condition struct {
	name, title string
	test        version
	mean        string // the mean that it counts toward, if any
}

func (c condition) sides() [2]version { return [2]version{clean, c.test} }

const (
	noisyMean  = "Noisy mean"
	unseenMean = "Unseen mean"
)

var conditions = []condition{
	{name: "clean", title: "Clean", test: clean},
	noisy("Babble", 10, noisyMean),
	noisy("Babble", 0, noisyMean),
	noisy("Car", 10, noisyMean),
	noisy("Car", 0, noisyMean),
	noisy("Helicopter", 10, noisyMean),
	noisy("Helicopter", 0, noisyMean),
	noisy("White", 10, noisyMean),
	noisy("Construction", 5, unseenMean),
	noisy("Restaurant", 5, unseenMean),
}

func noisy(noise string, snr int, mean string) condition {
	name := fmt.Sprintf("%s@%d", strings.ToLower(noise), snr)
	return condition{name: name, title: fmt.Sprintf("%s, %d dB", noise, snr), test: version{corruption: name}, mean: mean}
}

// choose returns the conditions that a list names, in the table's order. An empty list names them all.
func choose(list string) ([]condition, error) {
	if list == "" {
		return conditions, nil
	}
	var names []string
	for _, c := range conditions {
		names = append(names, c.name)
	}
	wanted := strings.Split(list, ",")
	for _, name := range wanted {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("there is no condition %q; choose from %s", name, strings.Join(names, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(conditions), func(c condition) bool { return !slices.Contains(wanted, c.name) }), nil
}
