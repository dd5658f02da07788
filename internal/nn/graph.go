// Package nn is the inference engine for speaker networks.
//
// Compile folds a graph's constants, fuses normalisation and activations into its convolutions, and packs their
// weights. For each input shape, a planner then evaluates the shape arithmetic, turns reshapes and slices into views,
// and assigns every remaining tensor an offset in one arena. Workspace.Run executes that plan.
// No result depends on the number of threads.
package nn

import "fmt"

// A graph is untrusted input. These limits bound its memory and time, and are checked before any allocation.
const (
	// MaxNodes is the most nodes in a graph, and also the most constants.
	MaxNodes = 20_000
	// MaxRank is the most axes of a tensor.
	MaxRank = 6

	maxAxisLength     = 1 << 24 // float32 holds every integer up to this
	maxTensorValues   = 1 << 27
	maxFoldedValues   = 1 << 25 // computed from constants, in Compile and again in each plan
	maxPackedValues   = 1 << 28 // of all convolutions' weights
	maxArenaValues    = 1 << 28
	maxStepCount      = 200_000
	maxLiveBuffers    = 1000
	maxOperationCount = 1e12 // multiply-adds in one run
	// elementCost is the cost of one value of an elementwise step, in multiply-adds.
	elementCost = 64
)

// Tensor is a row-major array. Integers and booleans, which only shape arithmetic uses, are also stored as float32.
type Tensor struct {
	Shape   []int
	Data    []float32
	Integer bool
}

// Attribute is a number, a list or a tensor, or else a text.
type Attribute struct {
	Name string
	Tensor
	Text string
}

// Node is one operator, with the name and the semantics that ONNX gives it. An omitted input is named "".
type Node struct {
	Operator        string
	Inputs, Outputs []string
	Attributes      []Attribute
}

// Graph is a network. Its nodes are in topological order.
type Graph struct {
	Nodes     []Node
	Constants map[string]Tensor
	// Opset is the version of the ONNX operator set.
	Opset int
}

// graphError is a fault in a graph. It unwinds the compiler or the planner, as far as recoverGraphError.
type graphError struct{ error }

func failf(format string, args ...any) { panic(graphError{fmt.Errorf(format, args...)}) }

// recoverGraphError is deferred, and sets *err after failf. It names the node that *current points to, if any.
func recoverGraphError(err *error, current **node) {
	switch recovered := recover().(type) {
	case nil:
	case graphError:
		if *err = recovered.error; *current != nil {
			*err = fmt.Errorf("%s node %.80q: %w", (*current).Operator, (*current).Outputs[0], *err)
		}
	default:
		panic(recovered)
	}
}
