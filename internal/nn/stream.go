package nn

import (
	"runtime"
	"slices"

	"example.com/timbre/internal/linalg"
)

// Consecutive convolutions run on a long input in rounds. In each round, every convolution computes the frames that
// its inputs allow, and a tensor that only they read keeps just the frames that are still needed. That bounds memory
// and keeps activations in cache. It computes nothing twice and changes no result.

// roundValues is about the size of the largest tensor in one round, for each thread. Only tests change it.
var roundValues = 1 << 18

// maxRoundThreads bounds the memory of a round on many cores.
const maxRoundThreads = 4

func countRoundThreads() int { return min(runtime.GOMAXPROCS(0), maxRoundThreads) }

// window is the part of a tensor that exists: view has its frames from first on.
type window struct {
	whole, view imageView
	first       int
	partial     bool // it is stored in pieces
}

func (w *window) getEnd() int { return w.first + w.view.frames }

// streamConvolutions returns the planner's steps, with each sequence of convolutions divided into rounds.
func (p *planner) streamConvolutions() (steps []step) {
	lastUse := map[*buffer]int{}
	for i, s := range p.steps {
		for _, b := range s.buffers {
			lastUse[b] = i
		}
	}
	for first := 0; first < len(p.steps); {
		sequence, windows := findSequence(p.steps[first:])
		end, roundCount := first+max(len(sequence), 1), 1
		for b, w := range windows {
			if w.partial = lastUse[b] < end; w.partial {
				roundCount = max(roundCount, divideUp(b.size, roundValues*countRoundThreads()))
			}
		}
		if roundCount == 1 {
			steps = append(steps, p.steps[first:end]...)
		} else {
			steps = append(steps, p.divideIntoRounds(sequence, windows, roundCount)...)
		}
		first = end
	}
	return steps
}

// findSequence returns the leading convolutions that read each other's outputs as they were written,
// and an empty window for each output.
func findSequence(steps []step) (sequence []*convolutionStep, windows map[*buffer]*window) {
	const maxLength = 512
	for _, s := range steps[:min(len(steps), maxLength)] {
		c := s.convolution
		isReshaped := func(v imageView) bool { return windows[v.buffer] != nil && windows[v.buffer].whole != v }
		if c == nil || isReshaped(c.src) || isReshaped(c.residual) {
			break
		}
		if windows == nil {
			windows = map[*buffer]*window{}
		}
		sequence, windows[c.dst.buffer] = append(sequence, c), &window{whole: c.dst, view: c.dst.sliceFrames(0, 0)}
	}
	return sequence, windows
}

func (p *planner) divideIntoRounds(
	sequence []*convolutionStep, windows map[*buffer]*window, roundCount int,
) (steps []step) {
	getWindow := func(v imageView) *window {
		if w := windows[v.buffer]; w != nil {
			return w
		}
		return &window{whole: v, view: v}
	}
	// moveWindow gives w a new buffer for the frames [first, end), and copies those that exist.
	moveWindow := func(w *window, first, end int) {
		old := w.view.sliceFrames(first-w.first, w.view.frames)
		w.first, w.view = first, w.whole.sliceFrames(0, end-first)
		w.view.buffer = &buffer{size: w.view.frames * w.view.bins * w.view.stride}
		if kept := w.view.sliceFrames(0, old.frames); old.frames > 0 {
			steps = append(steps, step{buffers: []*buffer{kept.buffer, old.buffer}, run: func(workspace *Workspace) {
				linalg.Copy(workspace.getImage(kept).Matrix, workspace.getImage(old).Matrix)
			}})
		}
	}
	readers := map[*buffer][]*convolutionStep{}
	for _, c := range sequence {
		for _, b := range slices.Compact([]*buffer{c.src.buffer, c.residual.buffer}) {
			readers[b] = append(readers[b], c)
		}
	}
	for round := 1; round <= roundCount; round++ {
		for _, c := range sequence {
			p.chargeStep(0)
			dst, src, residual, time := getWindow(c.dst), getWindow(c.src), getWindow(c.residual), c.convolution.Time
			first, end := dst.getEnd(), c.dst.frames*round/roundCount
			if time.PadAfter = 0; src.getEnd() < c.src.frames {
				end = min(end, time.countOutputs(src.getEnd()))
			}
			if c.residual.buffer != nil {
				end = min(end, residual.getEnd())
			}
			if end < c.dst.frames {
				end -= end % tileSize
			}
			// A few frames would not use the weights often enough, so they wait for the next round.
			if end > first && (end == c.dst.frames || end-first >= c.countBlockFrames()*countRoundThreads()) {
				if dst.partial {
					moveWindow(dst, dst.first, end)
				}
				dst.view.frames = end - dst.first
				part := &convolutionStep{convolution: c.convolution, src: src.view}
				part.dst = dst.view.sliceFrames(first-dst.first, end-dst.first)
				part.convolution.Time.PadBefore += src.first - first*time.Stride
				if c.residual.buffer != nil {
					part.residual = residual.view.sliceFrames(first-residual.first, end-residual.first)
				}
				steps = append(steps, part.newStep())
			}
			// After a window's last reader, only its tail stays, so that the rest of its memory is free.
			for _, w := range []*window{src, residual} {
				if all := readers[w.whole.buffer]; w.partial && round < roundCount && all[len(all)-1] == c {
					if needed := findFirstNeededFrame(w, all, windows); needed > w.first {
						moveWindow(w, needed, w.getEnd())
					}
				}
			}
		}
	}
	return steps
}

func findFirstNeededFrame(w *window, readers []*convolutionStep, windows map[*buffer]*window) int {
	needed := w.getEnd()
	for _, c := range readers {
		next := windows[c.dst.buffer].getEnd()
		if c.src == w.whole {
			needed = min(needed, next*c.convolution.Time.Stride-c.convolution.Time.PadBefore)
		}
		if c.residual == w.whole {
			needed = min(needed, next)
		}
	}
	return needed
}
