package augment

import (
	"crypto/sha256"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
)

// dice is a seeded source of random choices.
type dice struct{ *rand.Rand }

// newDice gives each purpose its own stream of a seed, so that one choice never shifts another.
func newDice(seed uint64, purpose ...string) dice {
	sum := sha256.Sum256(append(binary.LittleEndian.AppendUint64(nil, seed), strings.Join(purpose, "\x00")...))
	return dice{rand.New(rand.NewPCG(binary.LittleEndian.Uint64(sum[:]), binary.LittleEndian.Uint64(sum[8:])))}
}

func (d dice) between(low, high float64) float64 { return low + (high-low)*d.Float64() }

// spread is uniform in the logarithm, as suits frequencies and durations.
func (d dice) spread(low, high float64) float64 { return low * math.Pow(high/low, d.Float64()) }

func (d dice) chance(p float64) bool { return d.Float64() < p }

// gain is an amplitude between two levels in dB.
func (d dice) gain(low, high float64) float64 { return amplitude(d.between(low, high)) }

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// memo keeps the results of a pure function. Each is built once, by the first goroutine that asks.
type memo[K comparable, V any] struct{ values sync.Map }

func (m *memo[K, V]) get(key K, build func() V) V {
	value, ok := m.values.Load(key)
	if !ok {
		value, _ = m.values.LoadOrStore(key, sync.OnceValue(build))
	}
	return value.(func() V)()
}
