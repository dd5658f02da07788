package train

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// goTypeMessage matches go-toml's messages that end in the Go type of a setting.
var goTypeMessage = regexp.MustCompile(`(?:cannot (?:decode|store) .*|cannot be stored in) (\S+)$`)

// typeDescriptions names Go types as TOML's users know them. The first match applies.
var typeDescriptions = []struct {
	goType      *regexp.Regexp
	description string
}{
	{regexp.MustCompile(`^\[\].*Config$`), "an array of tables"},
	{regexp.MustCompile(`^\[|^(slice|array)$|\.Span$`), "an array"},
	{regexp.MustCompile(`^u?int`), "a whole number"},
	{regexp.MustCompile(`^float`), "a number"},
	{regexp.MustCompile(`^bool$`), "true or false"},
	{regexp.MustCompile(`^struct$|Config$`), "a table"},
	{regexp.MustCompile(``), "a string"},
}

// describeTOMLError names the setting and the value that it takes, where go-toml names a Go field and its type.
func describeTOMLError(err *toml.DecodeError) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	match := goTypeMessage.FindStringSubmatch(message)
	for _, t := range typeDescriptions {
		if match != nil && t.goType.MatchString(match[1]) {
			return fmt.Sprintf("%s has a wrong value; expected %s", strings.Join(err.Key(), "."), t.description)
		}
	}
	return message
}
