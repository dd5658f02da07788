package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// version is the newest release in CHANGELOG.md. A release build replaces it with its tag.
var version = "0.1.0"

// describeVersion adds the commit, where the build recorded one, since a clone may be past the release.
func describeVersion() string {
	built := map[string]string{}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			built[setting.Key] = setting.Value
		}
	}
	details := []string{runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if tags := built["-tags"]; tags != "" {
		details = append(details, "with "+tags)
	}
	if commit := built["vcs.revision"]; commit != "" {
		details = append(details, fmt.Sprintf("commit %.12s", commit))
	}
	if built["vcs.modified"] == "true" {
		details = append(details, "modified")
	}
	return fmt.Sprintf("%s (%s)", version, strings.Join(details, ", "))
}
