package linalg

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/tphakala/simd/f32"
)

func TestMulWindowsMatchesNestedLoops(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 150 {
			taps, depth, cols := 1+random.IntN(3), 1+random.IntN(40), 1+random.IntN(150)
			rowCount, quantized := RowGroup*(1+random.IntN(9)), trial%2 == 0 && CanQuantize()
			stride := RoundUp(depth, ColumnGroup)
			input := New[float32](2*rowCount+taps, stride).Slice(0, 2*rowCount+taps, 0, depth)
			values, _ := guarded[float32](random, input.Rows, depth, false)
			Copy(input, values)
			windows := Windows{Data: input.Data[:cap(input.Data)], TapStride: stride}
			scales := make([]float32, input.Rows)
			if quantized {
				windows.Data = make([]float32, input.Rows*stride/2)
				QuantizeRows(windows.Data, stride/2, scales, input)
			}
			for i := range rowCount {
				windows.Offsets = append(windows.Offsets, int32(2*i*stride))
			}
			filter, weights := NewFilter(taps, depth, cols, quantized), make([]Matrix[float32], taps)
			AllocateFilters(filter)
			for tap := range taps {
				weights[tap], _ = guarded[float32](random, cols, depth, false)
				filter.SetTap(tap, weights[tap])
				for i := range rowCount {
					windows.Scales = append(windows.Scales, scales[2*i+tap])
				}
			}
			dst, frame := guarded[float32](random, rowCount, RoundUp(cols, ColumnGroup), false)
			MulWindows(dst.Data, dst.RowStride, &windows, filter, filter,
				&PrefetchQueue{ranges: [3][]float32{input.Data}})
			for i := range rowCount {
				for j := range cols {
					var expected, tolerance float64
					for tap := range taps {
						squares := f32.SumOfSquares(input.Row(2*i+tap)) * f32.SumOfSquares(weights[tap].Row(j))
						tolerance += 1e-4 * math.Sqrt(float64(squares))
						for k := range depth {
							expected += float64(input.At(2*i+tap, k)) * float64(weights[tap].At(j, k))
						}
					}
					if !(math.Abs(float64(dst.At(i, j))-expected) < tolerance) {
						t.Fatalf("quantized=%t: element (%d, %d) is %v, expected %v",
							quantized, i, j, dst.At(i, j), expected)
					}
				}
			}
			if numbersIn(frame) != dst.Rows*dst.Cols {
				t.Fatal("MulWindows wrote outside dst")
			}
		}
	})
}

func TestAffineMatchesItsDefinition(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 200 {
			rows, cols, mode := 1+random.IntN(5), 1+random.IntN(70), trial%4
			src, _ := guarded[float32](random, rows, cols, false)
			operand, _ := guarded[float32](random, rows+1, cols, false)
			dst, frame := guarded[float32](random, rows, cols, false)
			src.Set(0, 0, float32(math.NaN()))
			affine := Affine{Shift: operand.Row(rows), Low: -0.5, High: 1}
			if mode == scaleOperand {
				affine.Scale = operand.Row(0)
			}
			if mode >= addBeforeClamp {
				affine.ApplyWithResidual(dst, src, operand, mode == addAfterClamp)
			} else {
				affine.Apply(dst, src)
			}
			clamp := func(x float32) float32 { return min(max(x, -0.5), 1) }
			for index := 1; index < rows*cols; index++ {
				i, j := index/cols, index%cols
				x, shift := src.At(i, j), affine.Shift[j]
				expected := []float32{
					clamp(x + shift), clamp(x*operand.At(0, j) + shift),
					clamp(x + shift + operand.At(i, j)), clamp(x+shift) + operand.At(i, j),
				}[mode]
				if !(math.Abs(float64(dst.At(i, j)-expected)) < 1e-5) {
					t.Fatalf("mode %d: element (%d, %d) is %v, expected %v", mode, i, j, dst.At(i, j), expected)
				}
			}
			if numbersIn(frame) != rows*cols-1 {
				t.Fatalf("mode %d: Apply wrote outside dst or lost a NaN", mode)
			}
		}
	})
}

func TestWinogradTransformsComputeACorrelation(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, random *rand.Rand) {
		for range 20 {
			rows, cols := 1+random.IntN(4), ColumnGroup*(1+random.IntN(3))
			getPoints := func(m Matrix[float32]) Points { return Points{m.Data, rows * m.RowStride, m.RowStride} }
			input, _ := guarded[float32](random, WinogradPoints*rows, cols, false)
			products, productsFrame := guarded[float32](random, WinogradPoints*rows, cols, false)
			output, outputFrame := guarded[float32](random, WinogradOutputs*rows, cols, false)
			weights, _ := guarded[float32](random, 3, 1, false)
			TransformWinogradInput(getPoints(products), getPoints(input), rows, cols)
			transformed := Product(WinogradWeightMatrix, weights)
			for i := range products.Rows {
				for j := range cols {
					products.Row(i)[j] *= transformed.Data[i/rows]
				}
			}
			TransformWinogradOutput(getPoints(output), getPoints(products), rows, cols)
			for i := range output.Rows {
				for j := range cols {
					var expected float32
					for tap := range 3 {
						expected += weights.At(tap, 0) * input.At(i+tap*rows, j)
					}
					if !(math.Abs(float64(output.At(i, j)-expected)) < 1e-4) {
						t.Fatalf("element (%d, %d) is %v, expected %v", i, j, output.At(i, j), expected)
					}
				}
			}
			if numbersIn(productsFrame)+numbersIn(outputFrame) != (products.Rows+output.Rows)*cols {
				t.Fatal("a transform wrote outside dst")
			}
		}
	})
}
