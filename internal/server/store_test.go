package server

import (
	"bytes"
	"fmt"
	"mime/multipart"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/timbre"
	"example.com/timbre/speakers"
)

const compatDirectory = "../../testdata/compat/0.1.0/"

// expectText requires status 200 and a body that holds expected.
func (r *running) expectText(operation, expected string, files ...[]byte) {
	r.t.Helper()
	if got := r.expect(200, r.request(operation, files...)); !strings.Contains(got.text, expected) {
		r.t.Errorf("%s gives %s, expected %s", operation, got.text, expected)
	}
}

func TestCompareTakesItsPartsByName(t *testing.T) {
	r, short, long := startInMemory(t, nil), wav(3, "slt-1"), wav(6, "slt-2")
	send := func(status int, query string, names [2]string, files ...[]byte) string {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		for i, file := range files {
			must(must(form.CreateFormFile(names[i], "clip")).Write(file))
		}
		check(t, form.Close())
		request := r.request("POST /v1/compare"+query, body.Bytes())
		request.Header.Set("Content-Type", form.FormDataContentType())
		return r.expect(status, request).text
	}
	expected := send(200, "?end=0,5", [2]string{"a", "b"}, short, long)
	if actual := send(200, "?end=0,5", [2]string{"b", "a"}, long, short); actual != expected {
		t.Errorf("b before a gives %s, expected %s", actual, expected)
	}
	send(400, "", [2]string{"a", "a"}, short, long)
}

func TestARequestChoosesItsThresholdAndItsPart(t *testing.T) {
	r, ann, ann2 := startInMemory(t, func(c *Config) { c.MaxDuration = 10 * time.Second }), example("slt-1"), example("slt-2")
	r.call(200, "POST /v1/enroll?speaker=ann", ann)
	r.expectText("POST /v1/compare?threshold=1000", `"decision":"different"`, ann, ann2)
	r.expectText("POST /v1/identify?threshold=1000", `"decision":"different"`, ann2)
	r.expectText("POST /v1/verify?speaker=ann&threshold=0", `"threshold":0`, ann2)
	r.expectText("POST /v1/verify?speaker=ann", fmt.Sprint(`"threshold":`, r.store.Model().Threshold()), ann2)

	long := wav(20, "slt-2") // over the limit, but its part is not
	part := timbre.Bytes(long).Part(1500*time.Millisecond, 5*time.Second)
	expected := must(r.store.Verify(t.Context(), "ann", part))
	if got := r.call(200, "POST /v1/verify?speaker=ann&start=1.5&end=5", long); got["llr"] != expected.LLR {
		t.Errorf("the part gives %v, and the package %v", got, expected)
	}
	for _, query := range []string{
		"threshold=", "threshold=NaN", "group=", "start=-1", "start=3&end=2", "end=NaN", "end=1e300",
		"stranger_prior=1", "stranger_prior=0.1&threshold=1",
	} {
		if got := r.call(422, "POST /v1/identify?"+query, ann); got["type"] != "urn:timbre:parameter" {
			t.Errorf("%s gives %v", query, got)
		}
	}
	r.call(400, "POST /v1/identify?start=1,2", ann)
}

func TestGroupsNamesAndClips(t *testing.T) {
	r, ann, ann2, bob := startInMemory(t, nil), example("slt-1"), example("slt-2"), example("rms-1")
	r.call(200, "POST /v1/enroll?speaker=Ann&group=home", ann)
	r.call(200, "POST /v1/enroll?speaker=bob", bob)
	if got := r.call(409, "POST /v1/enroll?speaker=ann&duplicates=refuse", ann2); got["similar_voices"] == nil ||
		fmt.Sprint(got["similar_names"]) != "[Ann]" || got["type"] != "urn:timbre:duplicate" {
		t.Errorf("a duplicate gives %v", got)
	}
	r.expectText("POST /v1/enroll?speaker=alias", `"similar_voices":[{"speaker":"Ann"`, ann2)
	r.expectText("GET /v1/audit", `"speakers":["Ann","alias"]`)
	r.expectText("POST /v1/identify?group=home", `"enrolled":1`, bob)
	r.call(404, "POST /v1/verify?speaker=bob&group=home", bob)
	r.call(204, "PUT /v1/members?speaker=bob&group=home")
	r.expectText("GET /v1/groups", `{"group":"home","speakers":2}`)
	got := r.call(200, "POST /v1/identify?group=home&stranger_prior=0.1", ann2)
	if got["speaker"] != "Ann" || got["stranger_posterior"].(float64) > 0.1 {
		t.Errorf("the posterior gives %v", got)
	}
	r.call(204, "DELETE /v1/members?speaker=Ann&group=home")
	r.call(409, "POST /v1/rename?speaker=bob&to=Ann")
	r.call(204, "POST /v1/rename?speaker=bob&to=Robert")
	r.expectText("GET /v1/speakers?group=home&search=BERT", `"speakers":[{"speaker":"Robert"`)

	r.call(200, "POST /v1/enroll?speaker=Ann&force=true", bob)
	clips := r.call(200, "GET /v1/clips?speaker=Ann")["clips"].([]any)
	r.call(422, "DELETE /v1/clips?speaker=Ann&clip=")
	r.call(204, fmt.Sprint("DELETE /v1/clips?speaker=Ann&clip=", clips[1].(map[string]any)["clip"]))
	r.expectText("GET /v1/speakers?prefix=Ann", `"clips":1`)
}

func TestTheServerFollowsASwitchUnderLoad(t *testing.T) {
	r, ann := startInMemory(t, nil), example("slt-2")
	check(t, os.WriteFile(r.storePath, must(os.ReadFile(compatDirectory+"speakers.db")), 0o600))
	expected := r.call(200, "POST /v1/verify?speaker=ann", ann)["llr"]
	verify := func() {
		if got := r.call(200, "POST /v1/verify?speaker=ann", ann); got["llr"] != expected || got["decision"] != "same" {
			t.Errorf("the released voiceprint gives %v, expected a match at %v", got, expected)
		}
	}
	var switching sync.WaitGroup
	switching.Go(func() {
		other := must(speakers.Open(t.Context(), r.storePath, speakers.Options{}))
		must(0, other.KeepModel(t.Context(), must(timbre.Default())))
		must(0, other.Close())
	})
	for range 5 {
		verify()
	}
	switching.Wait()
	verify()
	r.expectText("POST /v1/embed", must(timbre.Default()).Embedder(), ann)
	r.expectText("GET /v1/speakers?outdated=true", `"speaker":"ann"`)

	r.expectText("POST /v1/switch", `"current":true,"speakers":2}]`, must(os.ReadFile(compatDirectory+"model.timbre")))
	r.expectText("POST /v1/switch?builtin=true", `"current":false,"speakers":2}]`)
	r.call(400, "POST /v1/switch")
	r.call(422, "POST /v1/switch", ann)
	r.call(422, "POST /v1/switch", must(os.ReadFile(compatDirectory+"kaldi.timbre")))
	verify()
}
