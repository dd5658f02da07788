package corpus

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func (r *Row) setSpan(start, end string) (err error) {
	if r.Start, err = ParseTime(start); err != nil {
		return err
	}
	if r.End, err = ParseTime(end); err != nil {
		return err
	}
	if end != "" && r.End <= r.Start {
		return fmt.Errorf("the end, %s, is not after the start", end)
	}
	return nil
}

// ParseChannel reads a channel's number or name. It gives 0, for automatic, if the text is empty.
func ParseChannel(text string) (int, error) {
	switch strings.ToLower(text) {
	case "", "auto":
		return 0, nil
	case "a", "l", "left":
		return 1, nil
	case "b", "r", "right":
		return 2, nil
	}
	n, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 16)
	if err != nil || n == 0 {
		return 0, fmt.Errorf("the channel is %q, but must be a number from 1, A, B, left or right", text)
	}
	return int(n), nil
}

var clockTime = regexp.MustCompile(`^(?:(\d+):)?(\d+):([0-5]\d(?:\.\d*)?)$`)

// ParseTime reads a position in a recording: seconds (90.5 or 90,5), a clock time (1:30.5) or a duration (1m30.5s).
func ParseTime(text string) (time.Duration, error) {
	if text == "" {
		return 0, nil
	}
	spelled := strings.Replace(text, ",", ".", 1)
	if parts := clockTime.FindStringSubmatch(spelled); parts != nil {
		spelled = "0" + parts[1] + "h" + parts[2] + "m" + parts[3] + "s"
	} else if seconds, err := strconv.ParseFloat(spelled, 64); err == nil {
		spelled = strconv.FormatFloat(seconds, 'f', 9, 64) + "s"
	}
	position, err := time.ParseDuration(spelled)
	if err != nil || position < 0 {
		return 0, fmt.Errorf("%q is not a time: write seconds, such as 90.5, or 1:30.5", text)
	}
	return position, nil
}
