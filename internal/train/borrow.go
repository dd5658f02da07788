package train

import (
	"cmp"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/corpus"
	"example.com/timbre/internal/model"
)

// Borrow takes from the model From, or else the built-in one, what a corpus is too small to improve on. An embedder flatters
// the speakers that it learned from, so without any to hold out, the job keeps that model's. It also leaves out its default
// method, which so few voices would teach much less, and returns that model's back end to put before those that it trains.
func (j *Job) Borrow(rows []corpus.Row) (borrowed []*backend.Backend, err error) {
	if HeldOut(rows, j.Config.HeldOut) != nil {
		return nil, nil
	}
	var kept string
	if j.From == nil {
		if j.From, err = model.Builtin(); err != nil {
			return nil, err
		}
		kept = "built-in embedder"
	}
	if len(j.From.Backends) > 0 && j.From.Backends[0].Name == j.Config.Methods[0] && len(j.Config.Methods) > 1 {
		borrowed, j.borrows = j.From.Backends[:1], true
		j.Config.Methods, j.Config.NoiseMethods = j.Config.Methods[1:], j.Config.NoiseMethods[1:]
		kept = cmp.Or(kept, "given embedder") + " and default back end"
	}
	if kept != "" {
		j.warn("with so few speakers, the model keeps the %s; adapt --domain fits those to this speech, and --preset %s trains anew", kept, DefaultPreset)
	}
	return borrowed, nil
}

func countSpeakers(rows []corpus.Row) int {
	speakers := map[string]bool{}
	for _, row := range rows {
		speakers[row.Speaker] = true
	}
	return len(speakers)
}
