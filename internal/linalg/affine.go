package linalg

// The modes of an affine kernel say what its operand is.
const (
	noOperand = iota
	scaleOperand
	addBeforeClamp
	addAfterClamp
)

type affineKernel func(rows, cols int, dst *float32, dstRow int, src *float32, srcRow int,
	operand *float32, operandRow int, shift *float32, mode int, low, high float32)

// Affine is the function clamp(x·Scale + Shift, Low, High), with one Scale and Shift for each column.
// A nil Scale is 1. NaN is propagated.
type Affine struct {
	Scale, Shift []float32
	Low, High    float32
}

// Apply sets dst to the function of src, which may be dst. Rows must be contiguous.
func (a *Affine) Apply(dst, src Matrix[float32]) {
	if a.Scale == nil {
		a.apply(&dst, &src, &src, noOperand)
		return
	}
	a.apply(&dst, &src, &Matrix[float32]{Rows: dst.Rows, Cols: dst.Cols, ColStride: 1, Data: a.Scale}, scaleOperand)
}

// ApplyWithResidual is Apply with residual added before or after the clamp. Scale must be nil.
func (a *Affine) ApplyWithResidual(dst, src, residual Matrix[float32], afterClamp bool) {
	mode := addBeforeClamp
	if afterClamp {
		mode = addAfterClamp
	}
	a.apply(&dst, &src, &residual, mode)
}

func (a *Affine) apply(dst, src, operand *Matrix[float32], mode int) {
	// The kernels check no bounds.
	last, cols := dst.Rows-1, dst.Cols
	_, _, _, _ = dst.Row(last), src.Row(last)[cols-1], operand.Row(last)[cols-1], a.Shift[cols-1]
	run := func(kernel affineKernel, first, end int) {
		if first < end {
			kernel(dst.Rows, end-first, &dst.Data[first], dst.RowStride, &src.Data[first], src.RowStride,
				&operand.Data[first], operand.RowStride, &a.Shift[first], mode, a.Low, a.High)
		}
	}
	grouped := cols / ColumnGroup * ColumnGroup
	run(active.convolution.affine, 0, grouped)
	run(applyAffine, grouped, cols)
}

func applyAffine(rows, cols int, dst *float32, dstRow int, src *float32, srcRow int,
	operand *float32, operandRow int, shift *float32, mode int, low, high float32,
) {
	for i := range rows {
		to, from := sliceAt(dst, i*dstRow, cols), sliceAt(src, i*srcRow, cols)
		other := sliceAt(operand, i*operandRow, cols)
		for j, value := range sliceAt(shift, 0, cols) {
			switch mode {
			case scaleOperand:
				value += from[j] * other[j]
			case addBeforeClamp:
				value += from[j] + other[j]
			default:
				value += from[j]
			}
			if value = min(max(value, low), high); mode == addAfterClamp {
				value += other[j]
			}
			to[j] = value
		}
	}
}
