package model

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"syscall"

	"github.com/adrg/xdg"
)

const (
	// BuiltinName stands for the built-in model wherever a model's path can.
	BuiltinName = "builtin"
	// Extension ends the name of each pulled model's file.
	Extension = ".timbre"
)

// GetPulledDirectory returns the directory of the models that pull installs.
func GetPulledDirectory() string { return filepath.Join(xdg.DataHome, "timbre", "models") }

// GetPulledPath returns the path of the pulled model called name, which need not exist.
func GetPulledPath(name string) (string, error) {
	if !regexp.MustCompile(`^[\pL\pN][\pL\pM\pN_-]*$`).MatchString(name) || len(name) > 200 || name == BuiltinName {
		return "", fmt.Errorf("%q cannot name a pulled model: use up to 200 letters, digits, - and _, other than %q",
			name, BuiltinName)
	}
	return filepath.Join(GetPulledDirectory(), name+Extension), nil
}

// Locate returns the path of a model that is given by path or by pulled name. An existing file takes precedence.
func Locate(name string) (string, error) {
	if info, err := os.Stat(name); err == nil && !info.IsDir() {
		return name, nil
	}
	path, nameErr := GetPulledPath(name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	isModelName := nameErr == nil
	if _, err := os.Stat(name); err == nil || !isModelName {
		return name, nil // Load reports what is wrong with the path.
	}
	return "", fmt.Errorf("%s: %w, and no model of that name has been pulled: see 'timbre models list'",
		name, syscall.ENOENT)
}

// Open loads a model that is given by path, by pulled name or as BuiltinName.
func Open(name string) (*Model, error) {
	if name == BuiltinName {
		return Builtin()
	}
	path, err := Locate(name)
	if err != nil {
		return nil, err
	}
	return Load(path)
}
