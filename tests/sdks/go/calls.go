package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"emberpod.dev/emberpod"
)

type arguments struct {
	URL, Method, Path, Sandbox, Process, Cwd, Stdin, Text, Signal, Local, Source, Destination string
	Code, Session, Language, Key, Name, Checkpoint, Artifact, Scope, Type                     string

	APIKey         string  `json:"api_key"`
	MaxRetries     *int    `json:"max_retries"`
	IdempotencyKey string  `json:"idempotency_key"`
	TimeoutSeconds float64 `json:"timeout_seconds"`
	CheckpointID   string  `json:"checkpoint_id"`
	PageSize       int     `json:"page_size"`
	StdinOpen      bool    `json:"stdin_open"`

	Query, Env, Metadata    map[string]string
	Body, Command, Value    any
	Queue, Close, Recursive bool
	Take, Count, X, Y       int
	Seconds, Scale          float64
	Content                 []byte
	Names                   []string
}

func (a arguments) command() emberpod.Command {
	if script, ok := a.Command.(string); ok {
		return emberpod.Shell(script)
	}
	var argv []string
	for _, word := range a.Command.([]any) {
		argv = append(argv, word.(string))
	}
	return emberpod.Argv(argv[0], argv[1:]...)
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

type driver struct {
	client    *emberpod.Client
	sandboxes map[string]*emberpod.Sandbox
}

func (d *driver) keep(sandbox *emberpod.Sandbox, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	d.sandboxes[sandbox.ID] = sandbox
	return sandbox.SandboxInfo, nil
}

func (d *driver) call(name string, a arguments) (value any, err error) {
	ctx, c, s := context.Background(), d.client, d.sandboxes[a.Sandbox]
	switch name {
	case "connect":
		options := []emberpod.Option{emberpod.WithURL(a.URL), emberpod.WithAPIKey(a.APIKey)}
		if a.MaxRetries != nil {
			options = append(options, emberpod.WithMaxRetries(*a.MaxRetries))
		}
		d.client, err = emberpod.NewClient(options...)
		return nil, err
	case "request":
		query := url.Values{}
		for key, text := range a.Query {
			query.Set(key, text)
		}
		err = c.Request(ctx, a.Method, a.Path, &emberpod.RequestOptions{Query: query, Body: a.Body, IdempotencyKey: a.IdempotencyKey}, &value)
		return value, err
	case "create":
		return d.keep(c.Sandboxes.Create(ctx, &emberpod.CreateOptions{
			Timeout: seconds(a.TimeoutSeconds), Env: a.Env, Metadata: a.Metadata, CheckpointID: a.CheckpointID, Queue: a.Queue,
		}))
	case "create_abandoned":
		return nil, abandonCreate(c)
	case "scoped":
		if s, err = c.Sandboxes.Create(ctx, nil); err != nil {
			return nil, err
		}
		defer s.Close()
		return s.ID, nil
	case "get":
		return d.keep(c.Sandboxes.Get(ctx, a.Sandbox))
	case "list":
		sandboxes := c.Sandboxes.List(ctx, &emberpod.ListSandboxesOptions{Metadata: a.Metadata, PageSize: a.PageSize})
		return pluck(sandboxes, a.Take, func(s *emberpod.Sandbox) string { return s.ID })
	case "pause":
		return s.Pause(ctx)
	case "resume":
		return s.Resume(ctx, nil)
	case "extend":
		return s.Extend(ctx, seconds(a.Seconds))
	case "fork":
		forks, err := s.Fork(ctx, &emberpod.ForkOptions{Count: a.Count})
		var ids []string
		for _, fork := range forks {
			d.sandboxes[fork.ID], ids = fork, append(ids, fork.ID)
		}
		return ids, err
	case "stop":
		return nil, s.Stop(ctx)
	case "run":
		return s.Run(ctx, a.command(), &emberpod.RunOptions{WorkingDir: a.Cwd, Env: a.Env, Stdin: []byte(a.Stdin), Timeout: seconds(a.TimeoutSeconds)})
	case "stream":
		return gather(s.Stream(ctx, a.command(), nil), a.Take)

	case "process.start":
		return s.Processes.Start(ctx, a.command(), &emberpod.StartOptions{StdinOpen: a.StdinOpen})
	case "process.get":
		return s.Processes.Get(ctx, a.Process)
	case "process.kill":
		return s.Processes.Kill(ctx, a.Process)
	case "process.list":
		return pluck(s.Processes.List(ctx, &emberpod.ListProcessesOptions{PageSize: a.PageSize}), 0, func(p *emberpod.Process) string { return p.ID })
	case "process.stdin":
		return s.Processes.WriteStdin(ctx, a.Process, []byte(a.Text), &emberpod.StdinOptions{Close: a.Close})
	case "process.signal":
		return s.Processes.Signal(ctx, a.Process, a.Signal)
	case "process.stream":
		return gather(s.Processes.Stream(ctx, a.Process), a.Take)
	case "process.logs":
		return s.Processes.Logs(ctx, a.Process, nil)

	case "file.write":
		return nil, s.Files.Write(ctx, a.Path, a.Content, nil)
	case "file.read":
		return s.Files.Read(ctx, a.Path)
	case "file.upload":
		file, err := os.Open(a.Local)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return nil, s.Files.Upload(ctx, a.Path, file, nil)
	case "file.download":
		return nil, a.save(s.Files.Download(ctx, a.Path))
	case "file.list":
		return pluck(s.Files.List(ctx, a.Path, &emberpod.ListFilesOptions{PageSize: a.PageSize}), 0, func(e *emberpod.Entry) string { return e.Name })
	case "file.stat":
		return s.Files.Stat(ctx, a.Path)
	case "file.mkdir":
		return nil, s.Files.Mkdir(ctx, a.Path)
	case "file.delete":
		return nil, s.Files.Delete(ctx, a.Path, &emberpod.DeleteOptions{Recursive: a.Recursive})
	case "file.move":
		return nil, s.Files.Move(ctx, a.Source, a.Destination, nil)

	case "repl.run":
		if a.Session != "" {
			return s.REPL.RunIn(ctx, a.Session, a.Code, nil)
		}
		return s.REPL.Run(ctx, a.Code, nil)
	case "repl.create":
		return s.REPL.CreateSession(ctx, &emberpod.SessionOptions{Language: a.Language})
	case "repl.delete":
		return nil, s.REPL.DeleteSession(ctx, a.Session)

	case "computer.screen":
		return s.Computer.Screen(ctx)
	case "computer.screenshot":
		return s.Computer.Screenshot(ctx, &emberpod.ScreenshotOptions{Scale: a.Scale})
	case "computer.click":
		return nil, s.Computer.Mouse(ctx, emberpod.MouseInput{Action: "click", At: &emberpod.Point{X: a.X, Y: a.Y}})
	case "computer.type":
		return nil, s.Computer.Keyboard(ctx, emberpod.KeyboardInput{Action: "type", Text: a.Text})
	case "computer.press":
		return nil, s.Computer.Keyboard(ctx, emberpod.KeyboardInput{Action: "key", Keys: a.Key})

	case "checkpoint.create":
		return s.Checkpoint(ctx, a.Name, nil)
	case "checkpoint.restore":
		return nil, s.Restore(ctx, a.Checkpoint, nil)
	case "checkpoint.get":
		return c.Checkpoints.Get(ctx, a.Checkpoint)
	case "checkpoint.delete":
		return nil, c.Checkpoints.Delete(ctx, a.Checkpoint)
	case "checkpoint.list":
		return pluck(c.Checkpoints.List(ctx, &emberpod.ListCheckpointsOptions{PageSize: a.PageSize}), 0, func(c *emberpod.Checkpoint) string { return c.ID })

	case "artifact.upload":
		return s.UploadArtifact(ctx, a.Path, nil)
	case "artifact.list":
		return pluck(c.Artifacts.List(ctx, &emberpod.ListArtifactsOptions{PageSize: a.PageSize}), 0, func(a *emberpod.Artifact) string { return a.ID })
	case "artifact.get":
		return c.Artifacts.Get(ctx, a.Artifact)
	case "artifact.url":
		return c.Artifacts.URL(ctx, a.Artifact, nil)
	case "artifact.delete":
		return nil, c.Artifacts.Delete(ctx, a.Artifact)
	case "artifact.download":
		return nil, a.save(c.Artifacts.Download(ctx, a.Artifact))

	case "secret.create":
		return c.Secrets.Create(ctx, a.Name, a.Value.(string), &emberpod.SecretOptions{Scope: a.Scope})
	case "secret.update":
		return c.Secrets.Update(ctx, a.Name, a.Value.(string), nil)
	case "secret.list":
		return pluck(c.Secrets.List(ctx, &emberpod.ListSecretsOptions{PageSize: a.PageSize}), 0, func(s *emberpod.Secret) string { return s.Name })
	case "secret.delete":
		return nil, c.Secrets.Delete(ctx, a.Name)
	case "secret.inject":
		return s.InjectSecrets(ctx, a.Names...)

	case "decode":
		return decode(a.Type, a.Value)
	case "describe":
		return fmt.Sprintf("%+v %#v %+v %#v", c, c, s, s), nil
	case "file.upload_failing":
		return nil, s.Files.Upload(ctx, a.Path, failingSource(), nil)
	case "options":
		sendEveryOption(ctx, c, s)
		return nil, nil
	}
	return nil, errors.New("no such call")
}

func abandonCreate(c *emberpod.Client) error {
	ctx, cancel := context.WithCancel(context.Background())
	polling := &httptrace.ClientTrace{GetConn: afterFirst(cancel)}
	_, err := c.Sandboxes.Create(httptrace.WithClientTrace(ctx, polling), &emberpod.CreateOptions{Queue: true})
	if errors.Is(err, context.Canceled) {
		return nil
	}
	return fmt.Errorf("the create was not canceled: %v", err)
}

func afterFirst(act func()) func(string) {
	var calls atomic.Int32
	return func(string) {
		if calls.Add(1) > 1 {
			act()
		}
	}
}

func pluck[T any](items iter.Seq2[T, error], take int, field func(T) string) (any, error) {
	found := []string{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		if found = append(found, field(item)); len(found) == take {
			break
		}
	}
	return found, nil
}

func gather(events iter.Seq2[emberpod.Event, error], take int) (any, error) {
	var stdout, stderr strings.Builder
	var code any
	for event, err := range events {
		if err != nil {
			return nil, err
		}
		switch event.Type {
		case emberpod.EventStdout:
			stdout.WriteString(event.Data)
		case emberpod.EventStderr:
			stderr.WriteString(event.Data)
		case emberpod.EventExit:
			code = event.ExitCode
		}
		if take--; take == 0 {
			break
		}
	}
	return map[string]any{"stdout": stdout.String(), "stderr": stderr.String(), "exit_code": code}, nil
}

func (a arguments) save(content io.ReadCloser, err error) error {
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.Create(a.Local)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

func decode(schema string, value any) (any, error) {
	typed := map[string]any{
		"Sandbox": new(emberpod.SandboxInfo), "ExecResult": new(emberpod.Result), "Process": new(emberpod.Process),
		"Logs": new(emberpod.Logs), "Entry": new(emberpod.Entry), "CellResult": new(emberpod.CellResult),
		"ReplSession": new(emberpod.Session), "Checkpoint": new(emberpod.Checkpoint), "Artifact": new(emberpod.Artifact),
		"ArtifactUrl": new(emberpod.ArtifactURL), "Secret": new(emberpod.Secret), "Screen": new(emberpod.Screen),
		"Screenshot": new(emberpod.Screenshot),
	}[schema]
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return typed, json.Unmarshal(text, typed)
}
