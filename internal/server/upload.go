package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"example.com/timbre"
)

// Upload is the part of an operation's input that carries audio. Huma does not read the body,
// since it would do so before admission, and would spill a form's files to disk.
type Upload struct {
	Channels []int     `query:"channel" doc:"The channel to use, from 1: one for every clip, or a list with one for each. 0 mixes those that hold one voice."`
	Starts   []float64 `query:"start" doc:"The second to start at: one for every clip, or a list with one for each."`
	Ends     []float64 `query:"end" doc:"The second to stop at, in the same way. 0 is the end of the recording."`

	request *http.Request
}

// Resolve is huma's hook for reaching the request.
func (u *Upload) Resolve(ctx huma.Context) []error {
	u.request, _ = humago.Unwrap(ctx)
	return nil
}

func (u *Upload) upload() *Upload { return u }

// A shape is the form fields that an operation documents, and how many clips it takes.
type shape struct {
	fields      []string
	least, most int
	words       string
}

var (
	oneClip   = shape{[]string{"audio"}, 1, 1, "one clip, as the body or as a file in a form"}
	twoClips  = shape{[]string{"a", "b"}, 2, 2, "two clips, as files in a form"}
	someClips = shape{[]string{"audio"}, 1, 32, "one clip as the body, or up to 32 as files in a form"}
)

func (s shape) requestBody() *huma.RequestBody {
	file := &huma.Schema{Type: huma.TypeString, Format: "binary"}
	form := &huma.Schema{Type: huma.TypeObject, Required: s.fields, Properties: map[string]*huma.Schema{}}
	for _, field := range s.fields {
		form.Properties[field] = file
		if s.most > s.least {
			form.Properties[field] = &huma.Schema{Type: huma.TypeArray, Items: file, MaxItems: &s.most}
		}
	}
	content := map[string]*huma.MediaType{"multipart/form-data": {Schema: form}}
	if s.least == 1 {
		content["application/octet-stream"] = &huma.MediaType{Schema: file}
	}
	return &huma.RequestBody{Description: "Send " + s.words + ".", Required: true, Content: content}
}

func (s shape) refusal() error {
	return problem(http.StatusBadRequest, "upload", "Send "+s.words+". Everything else goes in the query.")
}

// admitUpload bounds a request's body and takes a slot in the queue for it. If it succeeds, release must follow.
func (s *Server) admitUpload(r *http.Request) (release func(), err error) {
	if r.ContentLength > s.config.MaxUpload {
		return nil, s.uploadProblem(&http.MaxBytesError{})
	}
	r.Body = http.MaxBytesReader(nil, r.Body, s.config.MaxUpload)
	if !s.queue.admit() {
		if r.Header.Get("Expect") == "" { // Many clients read no answer until they have sent everything.
			_, _ = io.Copy(io.Discard, r.Body)
		}
		return nil, retryLater(problem(http.StatusTooManyRequests, "busy", "The server is busy. Try again shortly."))
	}
	return s.queue.leave, nil
}

// withClips admits a request, reads its clips into memory, and calls work when a worker is free.
func (s *Server) withClips(
	ctx context.Context, u *Upload, expected shape, work func(context.Context, []timbre.Clip) error,
) error {
	release, err := s.admitUpload(u.request)
	if err != nil {
		return err
	}
	defer release()
	files, err := readFiles(u.request, expected)
	if err != nil {
		return s.uploadProblem(err)
	}
	clips, err := s.newClips(files, u)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, s.config.Timeout)
	defer cancel()
	if err := s.queue.run(ctx, func() error { return work(ctx, clips) }); err != nil {
		return s.explain(ctx, err)
	}
	return nil
}

// orderByName puts the two files of a form in the order of the shape's fields, if either is named as one.
func (s shape) orderByName(files [][]byte, names []string) error {
	if len(s.fields) != 2 {
		return nil
	}
	if names[0] == names[1] && slices.Contains(s.fields, names[0]) {
		return problem(http.StatusBadRequest, "upload", fmt.Sprintf("Send one file as %s and one as %s.", s.fields[0], s.fields[1]))
	}
	if names[0] == s.fields[1] || names[1] == s.fields[0] {
		slices.Reverse(files)
	}
	return nil
}

func readFiles(r *http.Request, expected shape) (files [][]byte, err error) {
	if !strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/") {
		if expected.least > 1 {
			return nil, expected.refusal()
		}
		body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
		_, err := body.ReadFrom(r.Body)
		return [][]byte{body.Bytes()}, err
	}
	form, err := r.MultipartReader()
	if err != nil {
		return nil, err
	}
	var names []string
	for {
		part, err := form.NextPart()
		if err == io.EOF { //nolint:errorlint // A form that is cut short gives a wrapped one.
			break
		} else if err != nil {
			return nil, err
		}
		if len(files) == expected.most || part.FileName() == "" && part.Header.Get("Content-Type") == "" {
			return nil, expected.refusal()
		}
		file, err := io.ReadAll(part)
		if err != nil {
			return nil, err
		}
		files, names = append(files, file), append(names, part.FormName())
	}
	if len(files) < expected.least {
		return nil, expected.refusal()
	}
	_, err = io.Copy(io.Discard, r.Body) // Only at the body's end does net/http start to watch for a dropped client.
	return files, cmp.Or(err, expected.orderByName(files, names))
}

func (s *Server) uploadProblem(err error) error {
	if _, explained := errors.AsType[*huma.ErrorModel](err); explained {
		return err
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem(http.StatusRequestEntityTooLarge, "limit",
			fmt.Sprintf("The upload is over %.4g MB. Send a shorter or compressed clip.", float64(s.config.MaxUpload)/(1<<20)))
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return problem(http.StatusRequestTimeout, "slow-upload", fmt.Sprintf("The upload took over %v. Send a shorter or compressed clip.", s.config.Timeout))
	}
	return problem(http.StatusBadRequest, "upload", "The upload is cut short or malformed. Send it again.")
}
