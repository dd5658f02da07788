package pretrained

import (
	"cmp"
	"runtime"
	"sync"

	"github.com/tphakala/simd/f32"

	"example.com/timbre/internal/linalg"
	"example.com/timbre/internal/nn"
)

// windowQueue embeds up to two windows of a clip at once, while the caller decodes the next. That scales better than
// dividing each layer among the cores; more windows would take too much memory. Vectors are added in order,
// so the sums do not depend on the number of cores.
type windowQueue struct {
	jobs [2]windowJob
	next int // the job that was started first, and is reused next
}

type windowJob struct {
	workspace nn.Workspace
	window    linalg.Matrix[float32]
	running   sync.WaitGroup
	weight    float32 // 0 unless a result is pending
	vector    []float32
	err       error
}

// push starts to embed a copy of window. It may add an earlier window to sums, and return that window's error.
func (q *windowQueue) push(sums []float32, n *Network, window linalg.Matrix[float32], weight float32) error {
	job := &q.jobs[q.next]
	if err := job.collect(sums); err != nil {
		return err
	}
	job.window.Resize(window.Rows, window.Cols)
	linalg.Copy(job.window, window)
	job.weight = weight
	job.running.Go(func() { job.vector, job.err = n.run(&job.workspace, job.window) })
	if runtime.GOMAXPROCS(0) == 1 {
		return q.flush(sums)
	}
	q.next = 1 - q.next
	return nil
}

// flush adds the pending windows to sums.
func (q *windowQueue) flush(sums []float32) error {
	err := cmp.Or(q.jobs[q.next].collect(sums), q.jobs[1-q.next].collect(sums))
	q.next = 0 // Clips of one window then use one workspace.
	return err
}

// discard drops the windows of a clip that was abandoned.
func (q *windowQueue) discard() {
	for i := range q.jobs {
		q.jobs[i].running.Wait()
		q.jobs[i].weight = 0
	}
	q.next = 0
}

func (j *windowJob) collect(sums []float32) error {
	j.running.Wait()
	weight := j.weight
	if j.weight = 0; weight == 0 {
		return nil
	}
	if j.err == nil {
		sums[0] += weight
		f32.AddScaled(sums[1:], weight, j.vector)
	}
	return j.err
}
