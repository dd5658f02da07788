package main

import (
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
)

const (
	barDelay    = 300 * time.Millisecond // Quicker stages show no bar.
	logInterval = 10 * time.Second
)

// progress shows the current stage: as a bar on a terminal, and elsewhere as a line now and then.
type progress struct {
	out      *os.File
	terminal bool

	mutex           sync.Mutex
	stage           string
	done, total     int
	started, logged time.Time
	display         *mpb.Progress
	bar             *mpb.Bar
}

func newProgress(out *os.File) *progress {
	info, err := out.Stat()
	terminal := err == nil && info.Mode()&fs.ModeCharDevice != 0 && os.Getenv("TERM") != "dumb"
	return &progress{out: out, terminal: terminal, logged: time.Now()}
}

// update is a parallel.Progress.
func (p *progress) update(stage string, done, total int) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if stage != p.stage || total != p.total || done == 0 {
		p.closeBar()
		p.stage, p.done, p.total, p.started = stage, 0, total, time.Now()
	}
	p.done = max(p.done, done) // Threads report out of order.
	elapsed := time.Since(p.started)
	switch {
	case p.done == 0:
	case p.done >= total:
		p.closeBar()
	case !p.terminal:
		if time.Since(p.logged) >= logInterval && elapsed >= barDelay {
			left := time.Duration(float64(elapsed) * float64(total-p.done) / float64(p.done))
			fmt.Fprintf(p.out, "%s: %d%%, %s left\n", stage, 100*p.done/total, left.Round(time.Second))
			p.logged = time.Now()
		}
	case p.bar == nil && elapsed >= barDelay:
		p.display = mpb.New(mpb.WithOutput(p.out), mpb.WithWidth(40))
		p.bar = p.display.AddBar(int64(total),
			mpb.PrependDecorators(decor.Name(stage)),
			mpb.AppendDecorators(decor.Percentage(), decor.Name("  "), decor.NewAverageETA(decor.ET_STYLE_GO, p.started, nil), decor.Name(" left")))
	}
	if p.bar != nil {
		p.bar.SetCurrent(int64(p.done))
	}
}

func (p *progress) closeBar() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.display.Wait()
		p.bar = nil
	}
}

// finish removes the bar.
func (p *progress) finish() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.closeBar()
}

// println prints a line in the bar's place. The next update draws the bar again below it.
func (p *progress) println(line string) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.closeBar()
	fmt.Fprintln(p.out, line)
}
