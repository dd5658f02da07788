package report

import (
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Series is one system's value in each category. A NaN is left out.
type Series struct {
	Name string
	// VariantOf names a series whose colour this one shares, as a dashed line.
	VariantOf string
	Values    []float64
}

// Lines joins each series across ordered categories, such as noise levels.
type Lines struct {
	Labels
	Categories []string
	Series     []Series
}

func (l Lines) draw(c *chart) {
	c.frame(l.Labels).Vertical.Color = nil
	for _, series := range l.Series {
		pen := c.pen(series.Name, series.VariantOf)
		var points plotter.XYs
		for k, value := range series.Values {
			points = append(points, plotter.XY{X: float64(k), Y: value})
		}
		c.line(points, pen)
		c.dots(points, pen.Color)
	}
	c.columns(l.Categories)
	c.fromZero()
}

func (c *chart) fromZero() {
	c.Y.Min, c.Y.Max = min(c.Y.Min, 0), 1.05*c.Y.Max
	if c.Y.Max <= 0 {
		c.Y.Max = 1
	}
}

// Sample is a named set of measurements.
type Sample struct {
	Name   string
	Values []float64
}

// Densities draws the Gaussian that fits each sample.
type Densities struct {
	Labels
	Samples []Sample
}

func (d Densities) draw(c *chart) {
	c.frame(d.Labels)
	for _, sample := range d.Samples {
		var fit distuv.Normal
		fit.Fit(sample.Values, nil)
		var points plotter.XYs
		for z := -4.0; z <= 4; z += 1.0 / 16 {
			x := fit.Mu + z*fit.Sigma
			points = append(points, plotter.XY{X: x, Y: fit.Prob(x)})
		}
		pen := c.pen(sample.Name, "")
		c.line(points, pen).FillColor = translucent(pen.Color, 0x22)
	}
	c.fromZero()
}

// Hinton shows a matrix of weights from 0 to 1 as squares whose side is the weight.
type Hinton struct {
	Labels
	Rows, Columns []string
	Weights       [][]float64 // [row][column]
}

func (h Hinton) draw(c *chart) {
	c.frame(h.Labels)
	c.Add(squares(h.Weights))
	const margin, largestCell = 100, 40 // the margin is about what the labels take
	cell := min((widePanelWidth-margin)/vg.Length(max(len(h.Columns), 1)), largestCell)
	c.width = max(margin+cell*vg.Length(len(h.Columns)), panelWidth)
	c.height = margin + 0.85*cell*vg.Length(len(h.Rows))
	rows := slices.Clone(h.Rows)
	slices.Reverse(rows)
	categories(&c.Y, rows)
	c.columns(h.Columns)
}

type squares [][]float64

// Plot implements plot.Plotter. Sizes are in page units, so squares stay square in oblong cells.
func (s squares) Plot(canvas draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&canvas)
	cell := min(x(1)-x(0), y(1)-y(0))
	canvas.SetColor(palette[0])
	for i, row := range s {
		for j, weight := range row {
			if weight > 0 {
				centre, half := vg.Point{X: x(float64(j)), Y: y(float64(len(s) - 1 - i))}, 0.47*cell*vg.Length(min(weight, 1))
				corner := vg.Point{X: half, Y: half}
				canvas.Fill(vg.Rectangle{Min: centre.Sub(corner), Max: centre.Add(corner)}.Path())
			}
		}
	}
}
