package nn

import (
	"runtime"
	"sync/atomic"
	"time"
)

// helperIdleTimeout is how long a helper polls for the next step. Steps take less time than waking a thread does.
const helperIdleTimeout = 300 * time.Microsecond

// busyThreadCount is the number of goroutines in Run and of their helpers, in the whole process.
var busyThreadCount atomic.Int32

// team is the helper goroutines of a workspace.
type team struct {
	batch       atomic.Pointer[batch] // nil between runs
	threadCount atomic.Int32          // the most threads in the process
	helpers     []*helper
}

type helper struct {
	active  atomic.Bool
	scratch scratch
}

// batch is the tasks of one step, which the caller takes from the front and the helpers from the back,
// so that a thread mostly reads what it wrote in the step before.
type batch struct {
	run                               func(s *scratch, task int)
	taskCount                         int32
	claimedCount, backCount, finished atomic.Int32
}

func (w *Workspace) startTeam() {
	busyThreadCount.Add(1)
	if w.team == nil {
		w.team = &team{}
	}
	threadCount := runtime.GOMAXPROCS(0)
	w.team.threadCount.Store(int32(threadCount))
	for len(w.team.helpers) < threadCount-1 {
		w.team.helpers = append(w.team.helpers, &helper{scratch: scratch{descending: true}})
	}
	w.running = true
}

func (w *Workspace) stopTeam() {
	w.running = false
	w.team.batch.Store(nil)
	busyThreadCount.Add(-1)
}

// countThreads estimates how many threads will share the next step.
func (w *Workspace) countThreads() int {
	if !w.running {
		return 1
	}
	count := int(w.team.threadCount.Load() - busyThreadCount.Load())
	for _, h := range w.team.helpers {
		if h.active.Load() {
			count++
		}
	}
	return 1 + max(count, 0)
}

// runTasks calls run for each task in [0, taskCount), on any thread, and returns when all have finished.
func (w *Workspace) runTasks(taskCount int, run func(s *scratch, task int)) {
	if taskCount == 1 || w.countThreads() == 1 {
		for task := range taskCount {
			run(&w.scratch, task)
		}
		return
	}
	t, b := w.team, &batch{run: run, taskCount: int32(taskCount)}
	t.batch.Store(b)
	for _, h := range t.helpers[:min(len(t.helpers), taskCount-1)] {
		if !t.isOversubscribed(1) && h.active.CompareAndSwap(false, true) {
			busyThreadCount.Add(1)
			go t.help(h)
		}
	}
	for task := 0; b.claimedCount.Add(1) <= b.taskCount; task++ {
		run(&w.scratch, task)
		b.finished.Add(1)
	}
	for pollCount := 1; b.finished.Load() < b.taskCount; pollCount++ {
		yieldOccasionally(pollCount)
	}
}

func (t *team) isOversubscribed(addedCount int32) bool {
	return busyThreadCount.Load()+addedCount > t.threadCount.Load()
}

// help runs tasks until the run ends, no step comes within helperIdleTimeout, or another Run needs the core.
func (t *team) help(h *helper) {
	defer h.active.Store(false)
	defer busyThreadCount.Add(-1)
	for b := t.batch.Load(); b != nil && !t.isOversubscribed(0); b = t.batch.Load() {
		for b.claimedCount.Add(1) <= b.taskCount {
			b.run(&h.scratch, int(b.taskCount-b.backCount.Add(1)))
			b.finished.Add(1)
		}
		start := time.Now()
		for pollCount := 1; t.batch.Load() == b; pollCount++ {
			if yieldOccasionally(pollCount) && time.Since(start) > helperIdleTimeout {
				return
			}
		}
	}
}

// yieldOccasionally lets other goroutines run during a polling loop, and reports whether it did.
func yieldOccasionally(pollCount int) bool {
	if pollCount%(16<<10) != 0 {
		return false
	}
	runtime.Gosched()
	return true
}
