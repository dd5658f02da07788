package evaluate

import (
	"encoding/json"
	"errors"
	"slices"

	"example.com/timbre/internal/backend"
	"example.com/timbre/internal/model"
)

// Apply copies the model with the fit applied to one of its back ends, and records what it was fitted on.
func (r *Refit) Apply(m *model.Model, b *backend.Backend, prior float64) (*model.Model, error) {
	settings, err := json.Marshal(map[string]any{
		"calibrate": map[string]any{"method": b.Name, "target_prior": prior, "targets": r.Targets, "impostors": r.Impostors},
	})
	other := *m
	other.Backends = slices.Clone(m.Backends)
	other.Backends[slices.Index(m.Backends, b)] = b.Recalibrated(r.Linear)
	other.Trainings = append(slices.Clone(m.Trainings), model.Training{Settings: settings, Recordings: r.Recordings, Speakers: r.Speakers})
	return &other, errors.Join(err, other.Validate())
}
