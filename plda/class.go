package plda

import (
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/tphakala/simd/f64"

	"example.com/timbre/internal/covariance"
	"example.com/timbre/internal/linalg"
)

// class holds the views that have the same A: those of one group, with as many clips in each space.
// A view's evidence under a reading is a = u − b, where u is its row and b the reading's offset.
type class struct {
	key    string
	group  *group
	counts []int

	sides []int32 // the side of each view, ascending
	// readings[starts[i]:starts[i+1]] belong to view i.
	readings []reading
	starts   []int32
	pending  [][]input
	// members marks the conditions that any reading stands for, and partners those that any is scored against.
	members, partners []bool
	// plain says that every view has one reading, and that they differ only in weight.
	plain bool

	rows    matrix    // u: views × rank
	offsets matrix    // b: a row for each of the space's means
	own     []float64 // L(a, A) of each reading

	// halves keeps this class's share of each pairing, by the other class's key,
	// so that a large set of enrolments pays for it once.
	halves sync.Map
}

// half is what one class contributes to L(aₑ + aₜ, Aₑ + Aₜ) − L(aₑ, Aₑ) − L(aₜ, Aₜ), with M = (I + Aₑ + Aₜ)⁻¹.
type half struct {
	belief
	constants []float64 // ½ aᵀMa − L(a, A) of each reading
	crossed   matrix    // uᵀMb for each view and each offset b of the other class
	offsets   matrix    // bᵀMb′ for each offset b of this class and b′ of the other
	factors   *factors  // nil unless the group is pooled
}

func classKey(g *group, counts []int) string {
	key := binary.AppendUvarint(nil, uint64(g.index))
	for _, n := range counts {
		key = binary.AppendUvarint(key, uint64(n))
	}
	return string(key)
}

func newClass(key string, g *group, counts []int) *class {
	return &class{
		key: key, plain: true, group: g, counts: counts, starts: []int32{0}, rows: linalg.New[float64](0, g.rank),
		members: make([]bool, len(g.members)), partners: make([]bool, len(g.members)),
	}
}

func (c *class) add(side int, v view) (row int) {
	c.sides = append(c.sides, int32(side))
	c.readings = append(c.readings, v.readings...)
	c.starts = append(c.starts, int32(len(c.readings)))
	c.pending = append(c.pending, v.inputs)
	first, r := &c.readings[0], &v.readings[0]
	c.plain = c.plain && len(v.readings) == 1 && r.member == first.member && r.mean == first.mean && slices.Equal(r.partners, first.partners)
	for _, r := range v.readings {
		c.members[r.member] = true
		for k, partner := range r.partners {
			c.partners[k] = c.partners[k] || partner
		}
	}
	return len(c.sides) - 1
}

// accepts is false if no reading of c is scored against any of the other class.
func (c *class) accepts(other *class) bool {
	if c.group != other.group {
		return false
	}
	for k, partner := range c.partners {
		if partner && other.members[k] {
			return true
		}
	}
	return false
}

// spare is the margin on a guess of how many rows are to come.
const spare = 1.1

// project turns the pending views into rows, with one product per space. Done is the share of the sides seen so far.
func (c *class) project(done float64) error {
	if len(c.pending) == 0 {
		return nil
	}
	first, rank := c.rows.Rows, c.group.rank
	if size := len(c.sides) * rank; size > cap(c.rows.Data) {
		// Room for the sides to come saves copying the rows as they grow. A few sides are poor evidence, hence the limit.
		room := min(16*size, int(float64(size)*(1+(1/done-1)*spare)))
		c.rows.Data = append(make([]float64, 0, room), c.rows.Data...)
	}
	c.rows = linalg.Of(len(c.sides), rank, c.rows.Data)
	sums := scratches.Get().(*matrix)
	defer scratches.Put(sums)
	for index, s := range c.group.spaces {
		if c.counts[index] == 0 {
			continue
		}
		e, err := s.evidence()
		if err != nil {
			return err
		}
		sums.Resize(len(c.pending), e.projection.Rows)
		clear(sums.Data)
		for i, inputs := range c.pending {
			for _, in := range inputs {
				if in.space == index {
					f64.AddScaled(sums.Row(i), 1, in.vector)
				}
			}
		}
		linalg.AddMul(c.rows.RowRange(first, c.rows.Rows), 1, *sums, e.projection)
	}
	c.pending = nil
	return nil
}

func (c *class) finish() error {
	if float64(cap(c.rows.Data)) > spare*spare*float64(len(c.rows.Data)) {
		c.rows = c.rows.Clone()
	}
	for index, s := range c.group.spaces {
		if c.counts[index] == 0 {
			continue
		}
		e, err := s.evidence()
		if err != nil {
			return err
		}
		c.offsets = e.offsets // views of several clips are centred already, and use only the zero row
	}
	p, err := c.group.belief(c.counts)
	if err != nil {
		return err
	}
	c.own = c.quadratic(p.inverse, matrix{}, linalg.Mul)
	f64.AddScalar(c.own, c.own, -p.logDet/2)
	return nil
}

// belief is the posterior of the speaker factor, given some clips.
type belief struct {
	inverse matrix  // its covariance, M = (I + ΣA)⁻¹
	logDet  float64 // log|I + ΣA|
}

// belief takes the number of clips in each space. The results for one clip or two, which are few and serve
// nearly every trial, are kept.
func (g *group) belief(counts []int) (belief, error) {
	build := sync.OnceValues(func() (p belief, err error) {
		precision := linalg.New[float64](g.rank, g.rank)
		for index, s := range g.spaces {
			if counts[index] == 0 {
				continue
			}
			e, err := s.evidence()
			if err != nil {
				return p, err
			}
			covariance.Add(precision, float64(counts[index]), e.precision)
		}
		p.inverse, p.logDet, err = speakerPosterior(precision)
		return p, err
	})
	clips := 0
	for _, n := range counts {
		clips += n
	}
	if clips > 2 {
		return build()
	}
	kept, _ := g.beliefs.LoadOrStore(classKey(g, counts), build)
	return kept.(func() (belief, error))()
}

// speakerPosterior returns (I + A)⁻¹, the covariance of the speaker factor, and log|I + A|.
func speakerPosterior(precision matrix) (inverse matrix, logDet float64, err error) {
	sum := covariance.Identity(precision.Rows)
	covariance.Add(sum, 1, precision)
	if inverse, logDet, err = covariance.Invert(sum); err != nil {
		err = fmt.Errorf("the PLDA model is ill-conditioned: %w", err)
	}
	return inverse, logDet, err
}

var scratches = sync.Pool{New: func() any { return new(matrix) }}

// quadratic returns the expectation of ½ aᵀMa for each reading. It leaves mul's uᵀM in solved, if that has rows.
func (c *class) quadratic(inverse, solved matrix, mul func(dst, a, b matrix)) []float64 {
	values := make([]float64, len(c.readings))
	pulls := linalg.Product(c.offsets, inverse)
	squares := linalg.Product(pulls, c.offsets.T())
	traces := map[*matrix]float64{}
	rank := c.group.rank
	product := scratches.Get().(*matrix)
	defer scratches.Put(product)
	for from := 0; from < c.rows.Rows; from += batchSize {
		to := min(from+batchSize, c.rows.Rows)
		product := product
		if solved.Rows > 0 {
			product = new(solved.RowRange(from, to))
		} else {
			product.Resize(to-from, rank)
		}
		mul(*product, c.rows.Slice(from, to, 0, rank), inverse)
		for i := from; i < to; i++ {
			u := c.rows.Row(i)
			square := f64.DotProduct(u, product.Row(i-from))
			for r := c.starts[i]; r < c.starts[i+1]; r++ {
				mean := c.readings[r].mean
				values[r] = (square+squares.At(mean, mean))/2 - f64.DotProduct(u, pulls.Row(mean))
				for _, doubt := range c.readings[r].doubts {
					if _, ok := traces[doubt]; !ok {
						traces[doubt] = f64.DotProduct(doubt.Data, inverse.Data)
					}
					values[r] += traces[doubt] / 2
				}
			}
		}
	}
	return values
}

func (c *class) newHalf(other *class, p belief, solved matrix, mul func(dst, a, b matrix)) *half {
	pulls := linalg.Product(p.inverse, other.offsets.T())
	h := &half{
		belief:    p,
		constants: c.quadratic(p.inverse, solved, mul),
		crossed:   linalg.Product(c.rows, pulls),
		offsets:   linalg.Product(c.offsets, pulls),
	}
	f64.AddScaled(h.constants, -1, c.own)
	if len(c.group.spaces) == 1 && len(c.group.members) > 1 {
		h.factors = newFactors(c, h)
	}
	return h
}

func (c *class) jointBelief(other *class) (belief, error) {
	counts := slices.Clone(c.counts)
	for index, n := range other.counts {
		counts[index] += n
	}
	return c.group.belief(counts)
}

func (c *class) keptHalf(other *class) (*half, error) {
	build, _ := c.halves.LoadOrStore(other.key, sync.OnceValues(func() (*half, error) {
		p, err := c.jointBelief(other)
		if err != nil {
			return nil, err
		}
		return c.newHalf(other, p, matrix{}, linalg.MulFolded), nil
	}))
	return build.(func() (*half, error))()
}

// viewsBetween returns the range of the views whose sides are in [from, to).
func (c *class) viewsBetween(from, to int) (first, end int) {
	first, _ = slices.BinarySearch(c.sides, int32(from))
	end, _ = slices.BinarySearch(c.sides, int32(to))
	return first, end
}
