package pull

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"example.com/timbre/internal/model"
)

// A Model is a pulled model.
type Model struct {
	// Name is what timbre.Load and --model take. It is empty for a model that was written to [Options.Output].
	Name  string `json:"name,omitempty"`
	Path  string `json:"path"`
	Bytes int64  `json:"bytes,omitzero"`
	Origin
	// Error says why the file cannot be read, if it cannot.
	Error string `json:"error,omitempty"`
}

// An Origin records a pull, in the settings of the model's last training.
type Origin struct {
	// Source is the argument of [Pull], without the directory of a local file.
	Source string `json:"source"`
	// Hash is that of the ONNX file.
	Hash      string `json:"hash"`
	Licence   string `json:"licence"`
	Reference string `json:"reference"`
	// Report is the scorer's error rates on held-out speakers of the reference.
	Report *Report `json:"scorer"`
}

// ListModels returns the pulled models, sorted by name.
func ListModels() ([]Model, error) {
	entries, err := os.ReadDir(model.GetPulledDirectory())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	models := []Model{}
	for _, entry := range entries {
		name, isModel := strings.CutSuffix(entry.Name(), model.Extension)
		if path, err := model.GetPulledPath(name); isModel && err == nil {
			models = append(models, describeModel(name, path))
		}
	}
	return models, nil
}

func describeModel(name, path string) Model {
	description := Model{Name: name, Path: path}
	if info, err := os.Stat(path); err == nil {
		description.Bytes = info.Size()
	}
	m, err := model.Load(path)
	if err == nil && len(m.Trainings) > 0 {
		err = json.Unmarshal(m.Trainings[len(m.Trainings)-1].Settings, &description.Origin)
	}
	if err != nil {
		description.Error = err.Error()
	}
	return description
}

// DeleteModels deletes pulled models, or none if a name is unknown. A store keeps its own copy of its model.
func DeleteModels(names ...string) error {
	var paths []string
	for _, name := range names {
		path, err := model.GetPulledPath(name)
		if err != nil {
			return err
		}
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("no model called %q has been pulled: see 'timbre models list'", name)
		}
		paths = append(paths, path)
	}
	for _, path := range paths {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
