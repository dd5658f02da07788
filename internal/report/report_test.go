package report

import (
	"encoding/xml"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"example.com/timbre/metric"
)

var keep = flag.String("page", "", "write the sample page to this file, to look at it")

func normal(n int, mean, deviation float64) []float64 {
	rng := rand.New(rand.NewPCG(uint64(n), 1))
	values := make([]float64, n)
	for i := range values {
		values[i] = mean + deviation*rng.NormFloat64()
	}
	return values
}

// everything uses every block and panel, with name wherever a user's text can go.
func everything(t *testing.T, name string, targets, impostors []float64, values []Value) string {
	t.Helper()
	scores, err := metric.New(targets, impostors)
	if err != nil {
		t.Fatal(err)
	}
	labels, curves := Labels{name, name, name}, []Curve{{Name: name, Scores: scores}}
	names := []string{name, "20 dB", "10 dB"}
	var rates []float64
	for _, value := range values {
		rates = append(rates, value.Mid)
	}
	lines := Lines{labels, names, []Series{{Name: name, Values: rates}, {"Oracle", name, rates}, {Name: "Other", Values: rates[:1]}}}
	cell := Cell{name, name, true}
	var out strings.Builder
	err = Page{name, name, []Section{{name, []Block{
		Text(name), List{name}, Headlines{{name, cell}, {"EER", values[0].Cell(1)}},
		Table{Caption: name, Header: names, Rows: [][]Cell{{cell, values[0].Cell(2), values[1].Cell(2)}}},
		Figure{name, []Panel{lines}},
		Figure{name, []Panel{DET{name, curves}, Histogram{name, scores, 1}, Calibration{name, curves}, BayesError{name, curves[0]}}},
		Figure{name, []Panel{
			Densities{labels, []Sample{{name, targets}, {"Other", impostors}}},
			Hinton{labels, names[:2], names, [][]float64{{1, 0.2, 0}, {0, 0.8, values[1].Mid / 10}}},
		}},
	}}}}.Write(&out)
	if err != nil {
		t.Fatal(err)
	}
	drawings := regexp.MustCompile(`(?s)<svg width="\d+pt".*?</svg>`).FindAllString(out.String(), -1)
	if len(drawings) != 7 {
		t.Fatalf("%d plots, want 7", len(drawings))
	}
	for i, svg := range drawings {
		if err := xml.Unmarshal([]byte(svg), new(struct{})); err != nil || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
			t.Errorf("plot %d is malformed or holds a non-finite number (%v)", i, err)
		}
	}
	return out.String()
}

func TestPage(t *testing.T) {
	page := everything(t, "Clean", normal(5000, 4.5, 3), normal(90000, -4.5, 3), []Value{{2, 1.5, 3}, {Mid: 5}, {9, 7, 12}})
	for _, want := range []string{"<td>2.00<small>1.50 to 3.00</small></td><td>5.00</td>", ">False accepts (%)</text>", `stroke="#0072b2"`} {
		if !strings.Contains(page, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if outside := regexp.MustCompile(`src=|href="[^#]|url\(|@import|<script`).FindString(page); outside != "" {
		t.Errorf("the page is not self-contained: %s", outside)
	}
	if *keep != "" {
		if err := os.WriteFile(*keep, []byte(page), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestNamesStayText(t *testing.T) {
	page := everything(t, `<b id="x">R&D $5 é</b>`, []float64{1, 3}, []float64{0, 2}, []Value{{Mid: 1}, {Mid: 2}})
	if strings.Contains(page, "<b id") || !strings.Contains(page, `&lt;b id=&#34;x&#34;&gt;R&amp;D $5 é&lt;/b&gt;</text>`) {
		t.Error("a name was not escaped")
	}
}

func TestDegenerateData(t *testing.T) {
	gaps := []Value{{Mid: math.NaN()}, {math.Inf(1), 1, math.Inf(1)}, {0, math.NaN(), math.NaN()}}
	for _, c := range [][2][]float64{{{0}, {0}}, {{5}, {-5}}, {{-5}, {5}}, {{1e300, 1}, {-1e300, 2}}, {{1.7e308}, {-1.7e308}}, {{1e20}, {1e20}}} {
		everything(t, "x", c[0], c[1], gaps)
	}
}
