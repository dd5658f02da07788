package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nSee '%s --help'", err, cmd.UseLine(), cmd.CommandPath())
}

// valueForms say what each type of flag takes.
var valueForms = map[string]string{
	"int": "a whole number", "uint64": "a whole number from 0", "uint16": "a whole number from 0 to 65535", "bool": "true or false",
	"float64": "a number, such as 0.5", "float64Slice": "numbers, such as 0.5,1", "duration": "a time with its unit, such as 30s or 5m",
}

// flagError puts the flag parser's errors into a user's words.
func flagError(cmd *cobra.Command, err error) error {
	if invalid, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if form, known := valueForms[invalid.GetFlag().Value.Type()]; known {
			err = fmt.Errorf("--%s is %q, but must be %s", invalid.GetFlag().Name, invalid.GetValue(), form)
		}
	}
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && unknown.GetSpecifiedShortnames() != "" {
		err = fmt.Errorf("%w\nA flag's full name takes two dashes. Put -- before a file or a name that starts with a dash", err)
	}
	return usageError(cmd, err)
}

// checkValues refuses what a shell leaves of a mistake: an unset variable would choose the default store or model,
// and the tilde in --db=~/x would make a folder of that name.
func checkValues(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		switch value := flag.Value.String(); {
		case value == "" && flag.Name != "prefix" && flag.Name != "search":
			err = usageError(cmd, fmt.Errorf("--%s is empty: give it a value, or leave it out", flag.Name))
		case isUnexpanded(value):
			err = usageError(cmd, fmt.Errorf("the shell did not expand the ~ in --%s=%s: write the path in full", flag.Name, value))
		}
	})
	return err
}

func isUnexpanded(path string) bool {
	_, err := os.Stat("~")
	return strings.HasPrefix(path, "~/") && err != nil
}

// needSubcommand runs a command that only holds others.
func needSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return cmd.Help()
	}
	var names []string
	for _, below := range cmd.Commands() {
		names = append(names, below.Name())
	}
	return fmt.Errorf("'%s' has no %q; choose from %s", cmd.CommandPath(), args[0], strings.Join(names, ", "))
}

// arguments requires exactly the named arguments.
func arguments(names ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(names) {
			return usageError(cmd, fmt.Errorf("missing %s", strings.Join(names[len(args):], " and ")))
		}
		if len(args) > len(names) {
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[len(names)]))
		}
		if i := slices.Index(args, ""); i >= 0 {
			return usageError(cmd, fmt.Errorf("%s is empty", names[i]))
		}
		return nil
	}
}

// require refuses a command that lacks a value for one of the named flags, and makes completion offer them first.
func require(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}

// checkRequired comes before cobra's own check, which takes an empty value and shows no usage.
func checkRequired(cmd *cobra.Command) error {
	var missing []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Annotations[cobra.BashCompOneRequiredFlag] == nil || flag.Value.String() != "" {
			return
		}
		if flag.Shorthand != "" {
			missing = append(missing, "-"+flag.Shorthand)
		} else {
			missing = append(missing, "--"+flag.Name)
		}
	})
	if missing != nil {
		return usageError(cmd, fmt.Errorf("missing %s", strings.Join(missing, " and ")))
	}
	return nil
}

// channelFlag is for a command that takes a corpus.
func channelFlag(cmd *cobra.Command, channel *string) {
	cmd.Flags().StringVar(channel, "channel", "", "`channel` to use, from 1, where the corpus names none")
}

// methodFlag chooses one of the model's back ends.
func methodFlag(cmd *cobra.Command, method *string) {
	cmd.Flags().StringVar(method, "method", "", "`name` of the back end, from 'timbre info' (default: the model's first)")
}
