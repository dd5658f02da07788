package report

import (
	"fmt"
	"html/template"
	"image/color"
	"io"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Figure is one or more plots under one legend. A name has the same colour in all of them.
type Figure struct {
	Caption string
	Panels  []Panel
}

// Panel is a Lines, Densities, Hinton, DET, Histogram, Calibration or BayesError.
type Panel interface {
	draw(c *chart)
}

// Labels are a panel's title and the names of its axes.
type Labels struct{ Title, X, Y string }

var (
	ink   = color.NRGBA{0x1d, 0x26, 0x30, 0xff}
	faint = color.NRGBA{0x8a, 0x94, 0x9e, 0xff}
	rule  = color.NRGBA{0xe4, 0xe8, 0xec, 0xff}
	// The first six are Okabe and Ito's, which colour-blind readers can tell apart.
	palette = []color.NRGBA{
		{0x00, 0x72, 0xb2, 0xff}, {0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x9e, 0x73, 0xff}, {0xcc, 0x79, 0xa7, 0xff},
		{0xe6, 0x9f, 0x00, 0xff}, {0x56, 0xb4, 0xe9, 0xff}, {0x5b, 0x3c, 0x99, 0xff}, {0x7f, 0x55, 0x39, 0xff},
		{0x99, 0x99, 0x33, 0xff}, {0x44, 0x44, 0x44, 0xff},
	}
	dashes = []vg.Length{5, 3}
)

const panelWidth, panelHeight, widePanelWidth = 400, 330, 660

type legendEntry struct {
	Name, Colour string
	Dashed       bool
	pen          draw.LineStyle
}

// chart is a panel being drawn.
type chart struct {
	*plot.Plot
	width, height vg.Length
	legend        *[]legendEntry
}

func (f Figure) view() (string, any, error) {
	type panel struct {
		SVG  template.HTML
		Wide bool
	}
	view := struct {
		Caption string
		Legend  []legendEntry
		Panels  []panel
	}{Caption: f.Caption}
	for _, p := range f.Panels {
		c := newChart(&view.Legend)
		p.draw(c)
		var out strings.Builder
		if err := c.write(&out); err != nil {
			return "", nil, err
		}
		_, element, _ := strings.Cut(out.String(), "<svg")                                              // HTML takes no XML prologue
		view.Panels = append(view.Panels, panel{template.HTML("<svg" + element), c.width > panelWidth}) // vgsvg escapes text
	}
	return "figure", view, nil
}

// WriteSVG writes a panel as a picture of its own, with the legend inside.
func WriteSVG(w io.Writer, p Panel) error {
	c := newChart(new([]legendEntry))
	p.draw(c)
	c.Legend.TextStyle.Font, c.Legend.Left, c.Legend.XOffs, c.Legend.YOffs = c.X.Tick.Label.Font, true, 6, 6
	for _, entry := range *c.legend {
		c.Legend.Add(entry.Name, &plotter.Line{LineStyle: entry.pen})
	}
	return c.write(w)
}

func (c *chart) write(w io.Writer) error {
	canvas := vgsvg.New(c.width, c.height)
	c.Draw(draw.Crop(draw.New(canvas), 2, -8, 2, -4))
	_, err := canvas.WriteTo(w)
	return err
}

func newChart(legend *[]legendEntry) *chart {
	c := &chart{Plot: plot.New(), width: panelWidth, height: panelHeight, legend: legend}
	sans := func(style *draw.TextStyle, size vg.Length) {
		style.Font, style.Color = font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, ink
	}
	sans(&c.Title.TextStyle, 12)
	c.Title.Padding = 8
	for _, axis := range []*plot.Axis{&c.X, &c.Y} {
		sans(&axis.Label.TextStyle, 10.5)
		sans(&axis.Tick.Label, 9.5)
		axis.Color, axis.Tick.Color = faint, faint
		axis.Padding, axis.Label.Padding, axis.Tick.Length = 0, 5, 4
		axis.Tick.Marker = plot.TickerFunc(roundTicks)
	}
	return c
}

// frame labels the chart and lays its grid.
func (c *chart) frame(l Labels) *plotter.Grid {
	c.Title.Text, c.X.Label.Text, c.Y.Label.Text = l.Title, l.X, l.Y
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = rule, rule
	grid.Vertical.Width, grid.Horizontal.Width = 0.6, 0.6
	c.Add(grid)
	return grid
}

// pen returns the style of a name, and lists it in the legend. A variant of another name is that
// name's colour, dashed.
func (c *chart) pen(name, variantOf string) draw.LineStyle {
	if i := slices.IndexFunc(*c.legend, func(e legendEntry) bool { return e.Name == name }); i >= 0 {
		return (*c.legend)[i].pen
	}
	solid := 0
	for _, entry := range *c.legend {
		if !entry.Dashed {
			solid++
		}
	}
	pen := draw.LineStyle{Color: palette[solid%len(palette)], Width: 1.6}
	if variantOf != "" {
		pen = c.pen(variantOf, "")
		pen.Dashes = dashes
	}
	rgb := pen.Color.(color.NRGBA)
	*c.legend = append(*c.legend, legendEntry{name, fmt.Sprintf("#%02x%02x%02x", rgb.R, rgb.G, rgb.B), variantOf != "", pen})
	return pen
}

// line joins the finite points, and returns the plotter so that it can be filled.
func (c *chart) line(points plotter.XYs, pen draw.LineStyle) *plotter.Line {
	line := &plotter.Line{XYs: finitePoints(points), LineStyle: pen}
	if len(line.XYs) > 0 {
		c.Add(line)
	}
	return line
}

func (c *chart) dots(points plotter.XYs, colour color.Color) {
	c.Add(&plotter.Scatter{XYs: finitePoints(points), Color: colour, Radius: 2.6, Shape: draw.CircleGlyph{}})
}

// guide draws a thin reference line.
func (c *chart) guide(from, to plotter.XY) {
	c.line(plotter.XYs{from, to}, draw.LineStyle{Color: faint, Width: 0.8, Dashes: dashes})
}

// categories puts names at 0, 1, 2… along an axis.
func categories(axis *plot.Axis, names []string) {
	ticks := make(plot.ConstantTicks, len(names))
	for i, name := range names {
		ticks[i] = plot.Tick{Value: float64(i), Label: name}
	}
	axis.Tick.Marker, axis.Min, axis.Max = ticks, -0.5, float64(len(names))-0.5
}

// columns puts names along the x axis, and turns them if they would collide.
func (c *chart) columns(names []string) {
	categories(&c.X, names)
	label := &c.X.Tick.Label
	if slices.ContainsFunc(names, func(name string) bool { return (label.Width(name)+4)*vg.Length(len(names)) > 0.85*c.width }) {
		label.Rotation, label.XAlign, label.YAlign = math.Pi/2, draw.XRight, draw.YCenter
	}
}

// roundTicks marks multiples of 1, 2 or 5 times a power of ten.
func roundTicks(low, high float64) (ticks []plot.Tick) {
	const most = 9
	unit := math.Pow(10, math.Floor(math.Log10((high-low)/most)))
	step := unit
	for _, multiple := range []float64{2, 5, 10} {
		if (high-low)/step > most {
			step = unit * multiple
		}
	}
	for i := range most + 1 {
		if value := (math.Ceil(low/step) + float64(i)) * step; value <= high {
			ticks = append(ticks, plot.Tick{Value: value, Label: fmt.Sprintf("%.6g", value)})
		}
	}
	return ticks
}

func finitePoints(points plotter.XYs) plotter.XYs {
	return slices.DeleteFunc(slices.Clone(points), func(p plotter.XY) bool { return plotter.CheckFloats(p.X, p.Y) != nil })
}

func translucent(c color.Color, alpha uint8) color.Color {
	rgb := c.(color.NRGBA)
	rgb.A = alpha
	return rgb
}
