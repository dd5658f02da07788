package server

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"example.com/timbre/internal/testenv"
)

// A driver gives a browser real input. Its selectors are CSS.
type driver interface {
	navigate(url string) error
	evaluate(expression string) (any, error)
	click(selector string) error
	typeText(selector, text string) error
	chooseFiles(selector string, paths []string) error
}

type chromium struct{ ctx context.Context }

// startChromium takes a WAV file for its microphone.
func startChromium(t *testing.T, microphone []byte) chromium {
	t.Helper()
	program := testenv.Program(t, "chromium")
	ctx, cancel := context.WithTimeout(context.WithoutCancel(t.Context()), time.Hour)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.StartTimeout(browserTimeout),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-software-rasterizer", true), chromedp.Flag("disable-smooth-scrolling", true),
		chromedp.Flag("hide-scrollbars", false), chromedp.WindowSize(1200, 900),
		chromedp.Flag("use-fake-ui-for-media-stream", true), chromedp.Flag("use-fake-device-for-media-stream", true),
		chromedp.Flag("use-file-for-fake-audio-capture", writeTemporary(t, "microphone.wav", microphone)))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	check(t, chromedp.Do(ctx)) // The browser lives as long as the context of its first action.
	return chromium{ctx}
}

func (c chromium) do(actions ...chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, browserTimeout)
	defer cancel()
	return chromedp.Do(ctx, actions...)
}

func (c chromium) navigate(url string) error   { return c.do(chromedp.Navigate(url)) }
func (c chromium) click(selector string) error { return c.do(chromedp.Click(chromedp.CSS(selector))) }

func (c chromium) evaluate(expression string) (any, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[any](expression))
}

func (c chromium) typeText(selector, text string) error {
	return c.do(chromedp.SendKeys(chromedp.CSS(selector), text))
}

func (c chromium) chooseFiles(selector string, paths []string) error {
	return c.do(chromedp.SetUploadFiles(chromedp.CSS(selector), paths))
}

const browserTimeout = 2 * time.Minute

func writeTemporary(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, content, 0o600))
	return path
}

// A tab is a browser on the page of a running server.
type tab struct {
	*running
	driver driver
}

// openTab loads the page, signs in, and goes to a task.
func openTab(r *running, d driver, task string) tab {
	r.t.Helper()
	p := tab{r, d}
	check(r.t, d.navigate(r.url+"/#"+task))
	p.signIn()
	return p
}

func (p tab) signIn() {
	p.t.Helper()
	p.waitForText("Enter this server's token")
	p.fill("#sign-in input", testToken)
	p.click("#sign-in .primary", "Sign out")
}

// waitUntil polls a JavaScript condition, in which $ is querySelector and $$ is querySelectorAll.
func (p tab) waitUntil(condition string) {
	p.t.Helper()
	expression := `(($, $$) => Boolean(` + condition + `))(
		(selector) => document.querySelector(selector), (selector) => [...document.querySelectorAll(selector)])`
	for deadline := time.Now().Add(browserTimeout); ; time.Sleep(100 * time.Millisecond) {
		holds, err := p.driver.evaluate(expression)
		if holds == true {
			return
		}
		if time.Now().After(deadline) {
			text, _ := p.driver.evaluate(`document.body.innerText`)
			p.t.Fatalf("%.300s is false (%v) of the page:\n%v", condition, err, text)
		}
	}
}

// waitForAdmitted waits until the server holds count requests with audio.
func (p tab) waitForAdmitted(count int) {
	p.t.Helper()
	for deadline := time.Now().Add(browserTimeout); len(p.queue.admitted) != count; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			p.t.Fatalf("%d requests are admitted, expected %d", len(p.queue.admitted), count)
		}
	}
}

func (p tab) waitForText(expected string) {
	p.t.Helper()
	p.waitUntil(fmt.Sprintf(`document.body.innerText.includes(%q)`, expected))
}

// run executes JavaScript statements.
func (p tab) run(statements string) {
	p.t.Helper()
	_, err := p.driver.evaluate(`(() => {` + statements + `; return true })()`)
	check(p.t, err)
}

func (p tab) click(selector, expectedText string) {
	p.t.Helper()
	check(p.t, p.driver.click(selector))
	p.waitForText(expectedText)
}

func (p tab) fill(selector, text string) {
	p.t.Helper()
	p.run(fmt.Sprintf(`document.querySelector(%q).value = ""`, selector))
	check(p.t, p.driver.typeText(selector, text))
}

// setValue changes a select or a slider.
func (p tab) setValue(selector, value string) {
	p.t.Helper()
	p.run(fmt.Sprintf(`const field = document.querySelector(%q); field.value = %q;
		for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }))`, selector, value))
}

// choose gives files to a clip, and waits for their analysis.
func (p tab) choose(clip string, paths ...string) {
	p.t.Helper()
	check(p.t, p.driver.chooseFiles(clip+" input[type=file]", paths))
	p.waitForText(filepath.Base(paths[0]))
	p.waitUntil(`!$("clip-input[aria-busy=true]")`)
}

// drop drops files, named dropped-1 and so on, on a clip.
func (p tab) drop(clip string, files ...[]byte) {
	p.t.Helper()
	var script strings.Builder
	for i, file := range files {
		fmt.Fprintf(&script, `dataTransfer.items.add(new File([Uint8Array.fromHex("%x")], "dropped-%d"));`, file, i+1)
	}
	p.run(fmt.Sprintf(`const dataTransfer = new DataTransfer(); %s
		document.querySelector(%q).dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }))`, &script, clip))
	p.waitUntil(`!$("clip-input[aria-busy=true]")`)
}

// checkLayout requires the page to fit a phone. With go test -artifacts, it keeps a picture at that width and a desktop's.
func (p tab) checkLayout(name string) {
	p.t.Helper()
	c, isChromium := p.driver.(chromium)
	if !isChromium {
		return
	}
	for _, width := range []int64{360, 1200} {
		check(p.t, c.do(chromedp.EmulateViewport(width, 800)))
		p.waitUntil(`$$("html, dialog[open]").every((box) => box.scrollWidth <= box.clientWidth)`)
		if flag.Lookup("test.artifacts").Value.String() != "true" {
			continue
		}
		picture, err := chromedp.Run(c.ctx, chromedp.FullScreenshot(100))
		check(p.t, err)
		check(p.t, os.WriteFile(filepath.Join(p.t.ArtifactDir(), fmt.Sprintf("%s-%d.png", name, width)), picture, 0o600))
	}
}
