package server

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"example.com/timbre"
	"example.com/timbre/speakers"
)

type listInput struct {
	Grouped
	Prefix   string `query:"prefix" doc:"What the names start with."`
	Search   string `query:"search" doc:"Text anywhere in the names, in any case and with or without accents."`
	Outdated bool   `query:"outdated" doc:"List only those whose voiceprints are from an earlier embedder."`
	After    string `query:"after" doc:"The value of next on the page before."`
	Limit    int    `query:"limit" default:"100" minimum:"1" maximum:"1000"`
}

type listing struct {
	Speakers []speakers.Speaker `json:"speakers"`
	Next     string             `json:"next,omitempty" doc:"Given if more speakers follow."`
}

func (s *Server) listSpeakers(ctx context.Context, in *listInput) (*answer[listing], error) {
	view, err := s.selectView(nil, in.Group, 0)
	if err != nil {
		return nil, err
	}
	page := speakers.Page{Prefix: in.Prefix, Search: in.Search, Outdated: in.Outdated, After: in.After, Limit: in.Limit + 1}
	list, err := view.List(ctx, page)
	if len(list) > in.Limit {
		return &answer[listing]{listing{list[:in.Limit], list[in.Limit-1].Name}}, err
	}
	return &answer[listing]{listing{Speakers: list}}, err
}

func (s *Server) deleteSpeaker(ctx context.Context, in *Named) (*struct{}, error) {
	return nil, s.store.Delete(ctx, in.Name)
}

type renameInput struct {
	Named
	NewName string `query:"to" required:"true" doc:"The new name."`
}

func (s *Server) renameSpeaker(ctx context.Context, in *renameInput) (*struct{}, error) {
	return nil, s.store.Rename(ctx, in.Name, in.NewName)
}

type clipListing struct {
	Clips []speakers.EnrolledClip `json:"clips"`
}

func (s *Server) listClips(ctx context.Context, in *Named) (*answer[clipListing], error) {
	list, err := s.store.ListClips(ctx, in.Name)
	return &answer[clipListing]{clipListing{list}}, err
}

type deleteClipInput struct {
	Named
	Hash string `query:"clip" required:"true" doc:"The clip's hash, from the list of clips or an audit."`
}

func (s *Server) deleteClip(ctx context.Context, in *deleteClipInput) (*struct{}, error) {
	return nil, s.store.DeleteClip(ctx, in.Name, in.Hash)
}

type groupListing struct {
	Groups []speakers.Group `json:"groups"`
}

func (s *Server) listGroups(ctx context.Context, _ *struct{}) (*answer[groupListing], error) {
	list, err := s.store.ListGroups(ctx)
	return &answer[groupListing]{groupListing{list}}, err
}

type memberInput struct {
	Named
	Group string `query:"group" required:"true"`
}

func (s *Server) addMember(ctx context.Context, in *memberInput) (*struct{}, error) {
	return nil, s.store.AddMembers(ctx, in.Group, in.Name)
}

func (s *Server) removeMember(ctx context.Context, in *memberInput) (*struct{}, error) {
	return nil, s.store.RemoveMembers(ctx, in.Group, in.Name)
}

func (s *Server) audit(ctx context.Context, in *Grouped) (*answer[speakers.Findings], error) {
	view, err := s.selectView(nil, in.Group, 0)
	if err != nil {
		return nil, err
	}
	out := new(answer[speakers.Findings])
	return out, s.queue.run(ctx, func() (err error) {
		out.Body, err = view.Audit(ctx)
		return err
	})
}

type modelListing struct {
	Models []speakers.ModelUsage `json:"models"`
}

func (s *Server) listModels(ctx context.Context, _ *struct{}) (*answer[modelListing], error) {
	list, err := s.store.ListModels(ctx)
	return &answer[modelListing]{modelListing{list}}, err
}

type switchInput struct {
	Builtin bool `query:"builtin" doc:"Switch to the built-in model, in place of a model file as the body."`

	request *http.Request
}

// Resolve is huma's hook for reaching the request.
func (in *switchInput) Resolve(ctx huma.Context) []error {
	in.request, _ = humago.Unwrap(ctx)
	return nil
}

func (s *Server) switchModel(ctx context.Context, in *switchInput) (*answer[modelListing], error) {
	release, err := s.admitUpload(in.request)
	if err != nil {
		return nil, err
	}
	defer release()
	file, err := io.ReadAll(in.request.Body)
	if err != nil {
		return nil, s.uploadProblem(err)
	}
	if in.Builtin == (len(file) > 0) {
		return nil, problem(http.StatusBadRequest, "upload", "Send either a model file as the body, or builtin=true.")
	}
	err = s.queue.run(ctx, func() error {
		load := timbre.Default
		if !in.Builtin {
			load = func() (*timbre.Model, error) { return timbre.Read(bytes.NewReader(file), int64(len(file))) }
		}
		m, err := load()
		if err == nil { // A model that only scores vectors would make every later request fail.
			_, err = m.Embed(ctx, timbre.Samples(make([]float32, 8000), 8000))
		}
		if err != nil {
			return fmt.Errorf("%w: %w", speakers.ErrBadModel, err)
		}
		return s.store.KeepModel(ctx, m)
	})
	if err != nil {
		return nil, err
	}
	return s.listModels(ctx, nil)
}

type limits struct {
	MaxUploadBytes     int64   `json:"max_upload_bytes"`
	MaxDurationSeconds float64 `json:"max_duration_seconds"`
}

func (s *Server) getLimits(context.Context, *struct{}) (*answer[limits], error) {
	return &answer[limits]{limits{s.config.MaxUpload, s.config.MaxDuration.Seconds()}}, nil
}

type condition struct {
	Status string `json:"status" enum:"ok"`
}

func (s *Server) checkHealth(context.Context, *struct{}) (*answer[condition], error) {
	return &answer[condition]{condition{"ok"}}, nil
}

func (s *Server) checkReady(ctx context.Context, _ *struct{}) (*answer[condition], error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return &answer[condition]{condition{"ok"}}, s.store.Ping(ctx)
}
