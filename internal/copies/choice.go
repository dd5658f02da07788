package copies

import (
	"errors"
	"slices"

	"example.com/timbre/internal/augment"
)

// DefaultSNR applies, in dB, where a noise is chosen without one.
const DefaultSNR = 10

// Choice asks for conditions by their Names, or else as every combination of the other fields.
type Choice struct {
	Names               []string
	Types               []string
	SNRs, RT60s         []float64
	Seconds             float64
	Measured, Telephone bool
}

// Conditions lists the distinct ones that were chosen.
func (ch Choice) Conditions(sources *augment.Sources) ([]augment.Condition, error) {
	var all, distinct []augment.Condition
	for _, name := range ch.Names {
		c, err := augment.ParseCondition(name)
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	if all == nil {
		all = ch.combine(sources)
		if len(ch.RT60s) == 0 && slices.Equal(all, []augment.Condition{{}}) {
			return nil, errors.New("nothing to do: give --noise, --noise-type, --snr, --rt60, --rir, --telephone, --seconds or --condition")
		}
	}
	for _, c := range all {
		if !slices.Contains(distinct, c) {
			distinct = append(distinct, c)
		}
	}
	return distinct, nil
}

// combine puts every noise in every room.
func (ch Choice) combine(sources *augment.Sources) []augment.Condition {
	var rooms, all []augment.Condition
	for _, rt60 := range ch.RT60s {
		rooms = append(rooms, augment.Condition{RT60: rt60})
	}
	if ch.Measured || rooms == nil {
		rooms = append(rooms, augment.Condition{Measured: ch.Measured})
	}
	types, snrs := slices.DeleteFunc(slices.Clone(ch.Types), func(name string) bool { return name == "" }), ch.SNRs
	if len(types) == 0 {
		types = sources.Types()
	}
	switch {
	case len(types) == 0 && len(snrs) == 0:
		types, snrs = []string{""}, []float64{0}
	case len(types) == 0:
		types = []string{"white"}
	case len(snrs) == 0:
		snrs = []float64{DefaultSNR}
	}
	for _, c := range rooms {
		c.Telephone, c.Seconds = ch.Telephone, ch.Seconds
		for _, c.Noise = range types {
			for _, c.SNR = range snrs {
				all = append(all, c)
			}
		}
	}
	return all
}
