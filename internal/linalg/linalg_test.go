package linalg

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"
)

// onEveryKernel runs a test on each instruction set that this processor has, and on the portable twin.
func onEveryKernel(t *testing.T, tests ...func(*testing.T, *rand.Rand)) {
	defer func(original kernels) { active = original }(active)
	for _, active = range append(assemblyKernels(), portable) {
		for _, test := range tests {
			t.Run(active.name, func(t *testing.T) { test(t, rand.New(rand.NewPCG(1, 2))) })
		}
	}
}

// guarded returns a random matrix inside a frame of NaN, which spoils any result that reads past an edge.
func guarded[T Float](random *rand.Rand, rows, cols int, transposed bool) (inner, frame Matrix[T]) {
	if transposed {
		inner, frame = guarded[T](random, cols, rows, false)
		return inner.T(), frame
	}
	frame = New[T](rows+2, cols+3)
	for i := range frame.Data {
		frame.Data[i] = T(math.NaN())
	}
	inner = frame.Slice(1, rows+1, 1, cols+1)
	for i := range rows {
		for j := range cols {
			inner.Set(i, j, T(random.NormFloat64()))
		}
	}
	return inner, frame
}

func dense[T Float](m Matrix[T]) *mat.Dense { return Dense(Convert[float64](m)) }

func expectClose[T Float](t *testing.T, what string, got Matrix[T], want mat.Matrix) {
	t.Helper()
	tolerance := 1e-10
	if _, single := any(T(0)).(float32); single {
		tolerance = 5e-4
	}
	if !mat.EqualApprox(dense(got), want, tolerance) {
		t.Fatalf("%s differs from gonum's at %d×%d", what, got.Rows, got.Cols)
	}
}

func TestProductsMatchGonumOnRaggedShapes(t *testing.T) {
	onEveryKernel(t, checkProducts[float32], checkProducts[float64])
}

func checkProducts[T Float](t *testing.T, random *rand.Rand) {
	for trial := range 150 {
		rows, cols, depth := 1+random.IntN(32), 1+random.IntN(140), 1+random.IntN(20)
		if trial%50 == 0 {
			rows, depth = blockRows+7, 530
		} else if trial == 1 {
			rows, cols, depth = 7, 2*blockCols+5, 530
		}
		a, _ := guarded[T](random, rows, depth, trial%2 == 0)
		b, _ := guarded[T](random, depth, cols, trial%3 == 0)
		dst, frame := guarded[T](random, rows, cols, false)
		var want mat.Dense
		want.Mul(dense(a), dense(b))

		Mul(dst, a, b)
		expectClose(t, "Mul", dst, &want)
		AddMul(dst, -3, a, b)
		AddMulPacked(dst, 3, a, Pack(b))
		expectClose(t, "AddMul", dst, &want)
		MulPacked(dst, a, Pack(b))
		expectClose(t, "MulPacked", dst, &want)
		if numbersIn(frame) != rows*cols {
			t.Fatalf("a %d×%d product wrote outside its destination", rows, cols)
		}
		if alone := Product(a.RowRange(rows-1, rows), b); !slices.Equal(alone.Data, dst.Row(rows-1)) {
			t.Fatal("a row's result depends on its batch")
		}
		split := Product(a.Slice(0, rows, 0, depth/2), b.RowRange(0, depth/2))
		AddMul(split, 1, a.Slice(0, rows, depth/2, depth), b.RowRange(depth/2, depth))
		if !slices.Equal(split.Data, dst.Clone().Data) {
			t.Fatal("a product changes when it is split along its depth")
		}
	}
}

func TestCholeskyMatchesGonum(t *testing.T) {
	onEveryKernel(t, checkCholesky[float32], checkCholesky[float64])
}

func checkCholesky[T Float](t *testing.T, random *rand.Rand) {
	for _, n := range []int{1, 2, 5, 6, 7, 13, 64, 131} {
		x, _ := guarded[T](random, n, 2*n+3, false)
		u, _ := guarded[T](random, n, n, false)
		Mul(u, x, x.T())
		var want mat.Cholesky
		if !want.Factorize(mat.NewSymDense(n, dense(u).RawMatrix().Data)) {
			t.Fatal("gonum refuses the test matrix")
		}
		if err := Cholesky(u); err != nil {
			t.Fatal(err)
		}
		expectClose(t, "Cholesky", u, want.RawU())
		if math.Abs(LogDet(u)-want.LogDet()) > 1e-3 {
			t.Fatalf("log determinant %g, want %g", LogDet(u), want.LogDet())
		}

		b, _ := guarded[T](random, n, 1+random.IntN(70), false)
		var solved mat.Dense
		var inverse mat.SymDense
		if err := errors.Join(want.SolveTo(&solved, dense(b)), want.InverseTo(&inverse)); err != nil {
			t.Fatal(err)
		}
		column := Convert[float32](b.Slice(0, n, 0, 1))
		SolveVector(Convert[float32](u), column.Data)
		expectClose(t, "SolveVector", column, solved.ColView(0))
		Solve(u, b)
		expectClose(t, "Solve", b, &solved)
		got, _ := guarded[T](random, n, n, false)
		Inverse(got, u)
		expectClose(t, "Inverse", got, &inverse)
	}
	if err := Cholesky(Of(2, 2, []T{1, 2, 2, 1})); !errors.Is(err, ErrNotPositiveDefinite) {
		t.Fatalf("an indefinite matrix gave %v", err)
	}
}

func BenchmarkMul(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][3]int{{96, 121, 512}, {64, 512, 20100}, {768, 768, 256}, {256, 768, 768}} {
		x, _ := guarded[float32](random, shape[0], shape[1], shape[0] == 256)
		y, _ := guarded[float32](random, shape[1], shape[2], false)
		dst, packed := New[float32](x.Rows, y.Cols), Pack(y)
		for name, run := range map[string]func(){"plain": func() { Mul(dst, x, y) }, "packed": func() { MulPacked(dst, x, packed) }} {
			b.Run(fmt.Sprint(shape, name), func(b *testing.B) {
				for b.Loop() {
					run()
				}
				b.ReportMetric(2*float64(shape[0]*shape[1]*shape[2]*b.N)/float64(b.Elapsed()), "GFLOPS")
			})
		}
	}
}

func BenchmarkCholeskyInverse(b *testing.B) {
	x, _ := guarded[float32](rand.New(rand.NewPCG(1, 2)), 200, 400, false)
	a, u, inverse := Product(x, x.T()), New[float32](200, 200), New[float32](200, 200)
	for b.Loop() {
		Copy(u, a)
		if err := Cholesky(u); err != nil {
			b.Fatal(err)
		}
		Inverse(inverse, u)
	}
}
