package main

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A section is one table. The second command of a row is what the first is set beside.
type section struct {
	heading string
	columns [3]string // of the first command, the second, and the second's time over the first's
	rows    []row
}

// A row has one command or two. A command is any settings of the environment, a program (timbre, kaldi, library,
// roofline, service or ffmpeg) and its arguments, in which @NAME is a program or an input that inputs.go makes.
// CORES=2 gives it two cores.
type row struct {
	work     string
	commands []string
}

func timed(work string, commands ...string) row { return row{work, commands} }

const avx2 = "GODEBUG=cpu.avx512f=off SIMD_DISABLE=avx512 "

func (s settings) sections() []section {
	besideKaldi, alone := [3]string{"Timbre", "Kaldi", "Times Kaldi's speed"}, [3]string{"Time"}
	var withAVX2 []row
	for _, r := range s.besideKaldi() {
		withAVX2 = append(withAVX2, timed(r.work, avx2+r.commands[0], r.commands[1]))
	}
	return []section{
		{"Beside Kaldi", besideKaldi, s.besideKaldi()},
		{"Two cores", [3]string{"Two cores", "One core", "Speed-up"}, s.twoCores()},
		{"Ten times the work", [3]string{"Smaller", "Larger", "Times as long"}, s.tenfold()},
		{"Large inputs", alone, s.large()},
		{"AVX2 alone", besideKaldi, withAVX2},
		{"Other inputs beside Kaldi", besideKaldi, s.otherInputs()},
		{"Commands", alone, s.commands()},
		{"Go packages", alone, s.packages()},
		{"Service", [3]string{}, []row{s.service()}},
		{"Roofline", [3]string{}, []row{
			timed("each hot stage", "roofline @"+s.recording(20)+".wav @"+s.size(512, 200)+".timbre @"+s.size(512, 400)+".timbre"),
		}},
	}
}

// The names of inputs, which -tiny shrinks.

func (s settings) shrunk(n, by float64) string {
	if s.tiny {
		n /= by
	}
	return strconv.FormatFloat(math.Round(n*1000)/1000, 'f', -1, 64)
}

func (s settings) clips(hours float64) string { return s.shrunk(hours, max(1, hours/0.15)) + "h" }
func (s settings) recording(seconds float64) string {
	return s.shrunk(seconds, max(1, seconds/30)) + "s"
}
func (s settings) count(n float64) string { return s.shrunk(n, max(1, n/2000)) }
func (s settings) size(gaussians, rank float64) string {
	return s.shrunk(gaussians, 32) + "x" + s.shrunk(rank, 25)
}

func (s settings) cut(hours, seconds float64) string {
	return s.clips(hours) + "-of-" + s.recording(seconds)
}

// described turns the name of an input into words.
var described = strings.NewReplacer("h-of-", " h in clips of ", "h", " h", "s", " s", "x", "×").Replace

func grouped(digits string) string {
	if cut := len(digits) - 3; cut > 0 {
		return grouped(digits[:cut]) + "," + digits[cut:]
	}
	return digits
}

func extraction(clips, size string) row {
	return timed("Extraction, "+described(size+", "+clips),
		fmt.Sprintf("timbre extract @%s.tsv -o out.npz --model @%s.timbre", clips, size),
		fmt.Sprintf("kaldi extract @%s.kaldi @%s.scp out.ark", size, clips))
}

func (s settings) builtin(clips string) row {
	return timed("Extraction with the built-in model, "+described(clips),
		"timbre extract @"+clips+".tsv -o out.npz", extraction(clips, s.size(512, 200)).commands[1])
}

func (s settings) training(clips string) row {
	gaussians, rank, _ := strings.Cut(s.size(512, 200), "x")
	return timed("Training, "+described(s.size(512, 200)+", "+clips),
		fmt.Sprintf("timbre train @%s.tsv -o out --preset kaldi --gaussians %s --rank %s", clips, gaussians, rank),
		fmt.Sprintf("kaldi train out @%s.scp %s %s", clips, gaussians, rank))
}

// scoring takes a method of the 16-condition model, or none for the plain one.
func (s settings) scoring(clips string, trials float64, order, method string) row {
	list, work := fmt.Sprintf("@%s.%s.%s.pairs", clips, s.count(trials), order), fmt.Sprintf("Scoring %s %s trials", grouped(s.count(trials)), order)
	model := "@" + s.size(512, 200) + ".timbre"
	if method != "" {
		model, work = "@mixture.timbre --method "+method, work+", "+method+", 16 conditions"
	}
	if clips != s.clips(s.hours) {
		work += ", " + described(clips)
	}
	return timed(work, fmt.Sprintf("timbre score %s --enroll @%[2]s.npz --test @%[2]s.npz -o out --model %s", list, clips, model),
		fmt.Sprintf("kaldi score @plda.kaldi @%[2]s.ark @%[2]s.ark %[1]s out", list, clips))
}

func (s settings) evaluation(trials float64, flags string) row {
	clips := s.cut(s.hours, 3)
	return timed("`"+strings.TrimSpace("eval "+flags)+"`, "+grouped(s.count(trials))+" trials",
		fmt.Sprintf("timbre eval @%[1]s.%[2]s.ordered.scores @%[1]s.%[2]s.ordered.trials ", clips, s.count(trials))+
			strings.ReplaceAll(flags, "CORPUS", "@"+clips+".tsv"))
}

func (r row) named(work string) row { return row{work, r.commands} }
func (r row) alone() row            { return row{r.work, r.commands[:1]} }

func (s settings) besideKaldi() []row {
	all, one := s.clips(s.hours), s.recording(20)
	return []row{
		extraction(all, s.size(512, 200)),
		s.builtin(all),
		extraction(s.clips(s.hours/2), s.size(512, 400)),
		extraction(s.clips(s.hours/4), s.size(2048, 400)),
		s.scoring(all, 1e6, "ordered", ""),
		s.scoring(all, 1e6, "ordered", "pooled"),
		s.scoring(all, 1e6, "ordered", "tied"),
		extraction(one, s.size(512, 200)).named("One file from a cold start, " + described(s.size(512, 200)+", "+one)),
		s.builtin(one).named("One file from a cold start, built-in model, " + described(one)),
		s.training(s.clips(s.trainHours)),
	}
}

func (s settings) twoCores() (rows []row) {
	for _, r := range []row{extraction(s.clips(s.hours), s.size(512, 200)), s.builtin(s.clips(s.hours)), s.training(s.clips(s.hours))} {
		rows = append(rows, timed(r.work, "CORES=2 "+r.commands[0], r.commands[0]))
	}
	return rows
}

func (s settings) tenfold() (rows []row) {
	small, large, many := s.clips(s.hours/4), s.clips(s.hours*2.5), s.cut(s.hours, 3)
	for _, pair := range [][2]row{
		{extraction(small, s.size(512, 200)), extraction(large, s.size(512, 200))},
		{s.training(small), s.training(large)},
		{s.scoring(many, 2e6, "ordered", ""), s.scoring(many, 2e7, "ordered", "")},
		{s.evaluation(2e6, ""), s.evaluation(2e7, "")},
	} {
		rows = append(rows, timed(pair[1].work+", and a tenth", pair[0].commands[0], pair[1].commands[0]))
	}
	return rows
}

func (s settings) large() []row {
	long, size := s.recording(3*3600), s.size(512, 200)
	words := "one recording of " + strings.Replace(described(long), "10800 s", "3 h", 1)
	return []row{
		s.builtin(long).alone().named("Extraction with the built-in model, " + words),
		extraction(long, size).alone().named("Extraction, " + described(size) + ", " + words),
		s.evaluation(2e7, "--report out.html --corpus CORPUS --by sex"),
	}
}

func (s settings) otherInputs() []row {
	all, size := s.clips(s.hours), s.size(512, 200)
	return []row{
		extraction(s.cut(s.hours/12, 3), size), s.builtin(s.cut(s.hours/12, 3)),
		extraction(s.cut(s.hours/6, 600), size), s.builtin(s.cut(s.hours/6, 600)),
		s.scoring(all, 100, "ordered", ""),
		s.scoring(s.cut(s.hours, 3), 1e6, "shuffled", ""),
		s.scoring(s.cut(s.hours, 3), 1e6, "shuffled", "pooled"),
		s.scoring(s.cut(s.hours, 3), 1e6, "shuffled", "tied"),
	}
}

func (s settings) commands() []row {
	all, some, clip := s.clips(s.hours), s.clips(s.hours/12), "@"+s.recording(20)+".wav"
	vectors := "@" + all + ".builtin.npz"
	rows := []row{
		timed("`compare`, 3 s and 20 s", "timbre compare @3s.wav "+clip),
		timed("`enroll` in a new store, 20 s", "timbre enroll ann "+clip+" --db out.db"),
		timed("`verify`, 20 s", "timbre verify speaker000000 "+clip+" --db @"+all+".db"),
		timed("`identify` among the speakers of "+described(all), "timbre identify "+clip+" --db @"+all+".db"),
		timed("`speakers import`, "+described(all), "timbre speakers import "+vectors+" --db out.db"),
		timed("`speakers export`, "+described(all), "timbre speakers export -o out.npz --db @"+all+".db"),
		timed("`search` in the embeddings of "+described(all), "timbre search "+clip+" "+vectors),
		timed("`cluster` the embeddings of "+described(all), "timbre cluster "+vectors),
		timed("`extract --features`, "+described(some), "timbre extract @"+some+".tsv --features -o out.ark"),
		timed("`augment` with noise, "+described(some), "timbre augment @"+some+".tsv -o out --noise @noise --noise-type car --snr 5"),
		timed("`augment` with a room, "+described(some), "timbre augment @"+some+".tsv -o out --rt60 0.5"),
		timed("`trials`, "+described(all), "timbre trials @"+all+".tsv -o out"),
		s.evaluation(1e6, ""), s.evaluation(1e6, "--report out.html"),
		timed("Scoring "+grouped(s.count(1e6))+" ordered trials, built-in model",
			fmt.Sprintf("timbre score @%s.%s.ordered.pairs --enroll %[3]s --test %[3]s -o out", all, s.count(1e6), vectors)),
	}
	for _, method := range []string{"independent", "imap", "imap-exact", "multistyle", "cosine"} {
		rows = append(rows, s.scoring(all, 1e6, "ordered", method).alone().named("Scoring "+grouped(s.count(1e6))+" ordered trials, "+method))
	}
	return append(rows, s.adapting()...)
}

// adapting refuses a corpus of few speakers, so its input never shrinks, and -tiny leaves out its slow row.
func (s settings) adapting() []row {
	rows := []row{
		timed("`adapt --domain`, 1.5 h", "timbre adapt --json --domain @1.5h.tsv -o out"),
		timed("`adapt --domain --unlabelled`, 1.5 h", "timbre adapt --json --domain @1.5h.tsv --unlabelled -o out"),
	}
	if s.tiny {
		return rows
	}
	return append(rows, timed("`adapt --noise`, with a reference of 1.5 h", "timbre adapt --json --noise @noise-car --reference @1.5h.tsv -o out"))
}

func (s settings) service() row {
	flags := "-rows crowd,http,overload"
	if s.tiny {
		flags += " -speakers 30 -repeats 1 -load 100ms"
	}
	return timed("under load", fmt.Sprintf("CORES=2 service %s -program @timbre -embeddings @%s.builtin.npz @%[2]s.tsv", flags, s.clips(s.hours)))
}

func (s settings) packages() (rows []row) {
	for _, format := range formats {
		rows = append(rows, timed("Decoding "+described(s.recording(60))+" of "+format.name, "library decode @"+s.recording(60)+"."+format.suffix))
	}
	for _, clip := range []string{"3s", s.recording(20), s.recording(600)} {
		rows = append(rows, timed("`Embed`, "+described(clip), "library embed @"+clip+".wav"))
	}
	gaussians, rank, _ := strings.Cut(s.size(512, 200), "x")
	return append(rows,
		timed("`Voices.Scores`, all pairs in "+described(s.clips(s.hours)), "library scores @"+s.clips(s.hours)+".builtin.npz"),
		timed("`Store.Verify`, 20 s", "library verify @"+s.recording(20)+".wav"),
		timed("Training on "+described(s.clips(s.hours/4)), "library train @"+s.clips(s.hours/4)+".tsv "+gaussians+" "+rank),
	)
}
