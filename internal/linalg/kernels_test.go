package linalg

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

func TestCopyOfATranspose(t *testing.T) {
	onEveryKernel(t, checkTranspose[float32], checkTranspose[float64])
}

func checkTranspose[T Float](t *testing.T, random *rand.Rand) {
	for range 100 {
		rows, cols := 1+random.IntN(20), 1+random.IntN(50)
		src, _ := guarded[T](random, rows, cols, true)
		dst, frame := guarded[T](random, rows, cols, false)
		Copy(dst, src)
		if !mat.Equal(dense(dst), dense(src)) || numbersIn(frame) != rows*cols {
			t.Fatalf("a copy of %d×%d is wrong", rows, cols)
		}
	}
}

func TestProductsOfChosenRows(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, random *rand.Rand) {
		for range 200 {
			rows, others, cols := make([]int32, random.IntN(12)), 1+random.IntN(14), 1+random.IntN(40)
			a, _ := guarded[float64](random, 9, cols, false)
			b, _ := guarded[float64](random, others, cols, false)
			dst, frame := guarded[float64](random, len(rows), others, false)
			for i := range rows {
				rows[i] = random.Int32N(9)
			}
			MulRows(dst, a, rows, b)
			alone := New[float64](1, 1)
			for i, row := range rows {
				for j := range others {
					MulRows(alone, a, rows[i:i+1], b.RowRange(j, j+1))
					if want := floats.Dot(a.Row(int(row)), b.Row(j)); !(math.Abs(dst.At(i, j)-want) < 1e-12) || dst.At(i, j) != alone.At(0, 0) {
						t.Fatalf("element (%d, %d) is %v, and %v alone; want %v", i, j, dst.At(i, j), alone.At(0, 0), want)
					}
				}
			}
			if numbersIn(frame) != len(rows)*others {
				t.Fatal("a product wrote outside its destination")
			}
		}
	})
}

func TestFoldedProductsGiveQuadraticForms(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, random *rand.Rand) {
		for _, n := range []int{1, 31, 32, 33, 100} {
			a, _ := guarded[float64](random, 7, n, false)
			root, _ := guarded[float64](random, n, n, false)
			b, folded := Product(root, root.T()), New[float64](a.Rows, n)
			MulFolded(folded, a, b)
			for i := range a.Rows {
				x := mat.NewVecDense(n, a.Row(i))
				if got, want := floats.Dot(folded.Row(i), a.Row(i)), mat.Inner(x, dense(b), x); !(math.Abs(got-want) < 1e-9) {
					t.Fatalf("%d dimensions: got %v, want %v", n, got, want)
				}
			}
		}
	})
}

func numbersIn[T Float](frame Matrix[T]) int {
	return len(slices.DeleteFunc(slices.Clone(frame.Data), func(v T) bool { return math.IsNaN(float64(v)) }))
}

func TestRoundedProductsStayWithinTheirBound(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, random *rand.Rand) {
		for trial := range 100 {
			rows, cols, depth := 1+random.IntN(20), 1+random.IntN(140), 1+random.IntN(300)
			a, _ := guarded[float32](random, rows, depth, false)
			b, _ := guarded[float32](random, depth, cols, trial%2 == 0)
			// A row along a column gives the largest sum that there can be.
			Copy(a.RowRange(0, 1), b.Slice(0, depth, 0, 1).T())
			for k := 0; k < depth && rows > 2; k++ {
				a.Set(1, k, 0)
				a.Set(2, k, a.At(2, k)*1e8)
			}
			bias, _ := guarded[float32](random, 1, cols, false)
			dst, frame := guarded[float32](random, rows, cols, false)
			var left RoundedRows
			left.Set(a)
			MulRounded(dst, left, Round(b), bias.Row(0))
			AddMulRounded(dst, left, Round(b))
			x, y := dense(a), dense(b.T())
			for i := range rows {
				for j := range cols {
					row, column := x.RawRowView(i), y.RawRowView(j)
					miss := float64(dst.At(i, j)-bias.At(0, j))/2 - floats.Dot(row, column)
					if !(math.Abs(miss) <= 1e-6+7e-5*floats.Norm(row, 2)*floats.Norm(column, 2)) {
						t.Fatalf("element (%d, %d) of %d×%d×%d is off by %g", i, j, rows, depth, cols, miss)
					}
				}
			}
			if numbersIn(frame) != rows*cols {
				t.Fatal("a rounded product wrote outside its destination")
			}
		}
	})
}

func TestSparseProductOfTheElementsNearTheLargest(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, random *rand.Rand) {
		var near Sparse
		for trial := range 60 {
			rows, cols, width := 1+random.IntN(9), 64*(1+trial%4), 1+random.IntN(70)
			m, _ := guarded[float32](random, rows, cols, false)
			b, _ := guarded[float32](random, rows, width, false)
			dst, frame := guarded[float32](random, cols, width, false)
			kept, best := New[float32](rows, cols), make([]float32, rows)
			near.NearMax(best, m, 1)
			for i := range rows {
				if best[i] != slices.Max(m.Row(i)) {
					t.Fatalf("the largest of row %d is not %g", i, best[i])
				}
				for j, v := range m.Row(i) {
					if v >= best[i]-1 {
						kept.Set(i, j, v-best[i])
					}
				}
			}
			var want mat.Dense
			want.Mul(dense(kept).T(), dense(b))
			want.Add(&want, dense(dst))
			AddMulSparse(dst, &near, b)
			expectClose(t, "AddMulSparse", dst, &want)
			if numbersIn(frame) != cols*width {
				t.Fatal("a sparse product wrote outside its destination")
			}
		}
	})
}

func TestPeriodogramMatchesGonum(t *testing.T) {
	onEveryKernel(t, func(t *testing.T, random *rand.Rand) {
		const hop, preemphasis = 7, 0.9
		for _, length := range []int{3, 8, 13, 200, 275, 400, 512, 1103} {
			window, _ := guarded[float32](random, 1, length, false)
			p := NewPeriodogram(window.Row(0), preemphasis)
			samples, _ := guarded[float32](random, 2, p.Span(hop), false)
			p.Compute(samples.Row(1), hop)
			p.Compute(samples.Row(0), hop)
			size := 2 * (p.Power.Rows - 1)
			for frame, energy := range p.Energy {
				x, padded := dense(samples).RawRowView(0)[frame*hop:][:length], make([]float64, size)
				floats.AddConst(-stat.Mean(x, nil), x)
				for i := range x {
					padded[i] = (x[i] - preemphasis*x[max(0, i-1)]) * float64(window.At(0, i))
				}
				if want := floats.Dot(x, x); !(math.Abs(float64(energy)-want) < 1e-5*want) {
					t.Fatalf("length %d: energy %g, want %g", length, energy, want)
				}
				for bin, value := range fourier.NewFFT(size).Coefficients(nil, padded) {
					if got := math.Sqrt(float64(p.Power.At(bin, frame))); !(math.Abs(got-cmplx.Abs(value)) < 1e-5*math.Sqrt(float64(length))) {
						t.Fatalf("length %d, frame %d, bin %d: magnitude %g, want %g", length, frame, bin, got, cmplx.Abs(value))
					}
				}
			}
		}
	})
}
