package main

import (
	"context"
	"errors"
	"io"
	"iter"
	"strings"
	"testing/iotest"
	"time"

	"emberpod.dev/emberpod"
)

func failingSource() io.Reader {
	return io.MultiReader(strings.NewReader("half"), iotest.ErrReader(errors.New("the source broke")))
}

// sendEveryOption makes the requests of ../options.yaml, all of which are refused.
func sendEveryOption(ctx context.Context, c *emberpod.Client, s *emberpod.Sandbox) {
	yes, no, expiry := true, false, time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	env, tags := map[string]string{"A": "b"}, map[string]string{"k": "v"}

	_, _ = c.Sandboxes.Create(ctx, &emberpod.CreateOptions{
		Image: "i", Template: "t", CheckpointID: "c", CPUs: 0.5, Memory: "1Gi", EphemeralStorage: "2Gi", Isolation: "gvisor",
		GPU: &emberpod.GPU{Count: 1, Type: "T"}, WritablePaths: []string{"/w"}, Env: env, Metadata: tags, Private: &yes,
		Egress:  &emberpod.EgressPolicy{Default: "deny", Allow: []string{"a.test"}, Deny: []string{"b.test"}},
		Timeout: time.Minute, IdleTimeout: 1500 * time.Millisecond, OnExpiry: "pause", Queue: true, QueueTimeout: 3 * time.Second,
	})
	drain(c.Sandboxes.List(ctx, &emberpod.ListSandboxesOptions{Status: "paused"}))
	_, _ = s.Resume(ctx, &emberpod.ResumeOptions{Timeout: time.Minute})
	_, _ = s.Fork(ctx, &emberpod.ForkOptions{Count: 2, Metadata: tags, Timeout: time.Minute})
	_, _ = s.Processes.Start(ctx, emberpod.Shell("c"), &emberpod.StartOptions{
		Name: "n", WorkingDir: "/d", Env: env, PTY: &emberpod.Terminal{Cols: 100, Rows: 30}, Timeout: time.Minute,
	})
	drain(s.Processes.List(ctx, &emberpod.ListProcessesOptions{Status: "running", Name: "n", Background: &no}))
	_, _ = s.Processes.Logs(ctx, "p", &emberpod.LogsOptions{Stream: "stderr", Offset: 1, Limit: 2})
	_ = s.Files.Write(ctx, "f", nil, &emberpod.WriteOptions{Mode: 0o755})
	drain(s.Files.List(ctx, "d", &emberpod.ListFilesOptions{Recursive: true, Depth: 2}))
	_ = s.Files.Move(ctx, "a", "b", &emberpod.MoveOptions{NoOverwrite: true})
	_, _ = s.REPL.Run(ctx, "1", &emberpod.CellOptions{Language: "js", Env: env, Timeout: time.Minute})
	_, _ = s.REPL.CreateSession(ctx, &emberpod.SessionOptions{WorkingDir: "/d", Env: env})
	_, _ = s.Computer.Screenshot(ctx, &emberpod.ScreenshotOptions{Region: &emberpod.Region{X: 1, Y: 2, Width: 3, Height: 4}, Format: "jpeg", Quality: 50})
	_ = s.Computer.Mouse(ctx, emberpod.MouseInput{
		Action: "drag", At: &emberpod.Point{X: 1, Y: 2}, To: &emberpod.Point{X: 0, Y: 4}, Button: "right", Modifiers: "ctrl",
	})
	_ = s.Computer.Mouse(ctx, emberpod.MouseInput{Action: "scroll", Direction: "up", Amount: 5})
	_ = s.Computer.Keyboard(ctx, emberpod.KeyboardInput{Action: "type", Text: "t", Delay: 20 * time.Millisecond})
	_, _ = s.Checkpoint(ctx, "n", &emberpod.CheckpointOptions{
		Description: "d", Metadata: tags, IncludePaths: []string{"a"}, ExcludePaths: []string{"b"}, IncludeEnv: true,
	})
	_ = s.Restore(ctx, "c", &emberpod.RestoreOptions{Exact: true, NoOverwrite: true, RestoreEnv: true})
	drain(c.Checkpoints.List(ctx, &emberpod.ListCheckpointsOptions{SandboxID: "s"}))
	_, _ = s.UploadArtifact(ctx, "f", &emberpod.ArtifactOptions{ContentType: "a/b", Metadata: tags, ExpiresIn: time.Minute})
	drain(c.Artifacts.List(ctx, &emberpod.ListArtifactsOptions{SandboxID: "s", Metadata: tags}))
	_, _ = c.Artifacts.URL(ctx, "a", &emberpod.URLOptions{ExpiresIn: 2 * time.Hour})
	_, _ = c.Secrets.Create(ctx, "N", "v", &emberpod.SecretOptions{Hosts: []string{"a.test"}, AllowedSandboxPatterns: []string{"s*"}, ExpiresAt: &expiry})
	_, _ = c.Secrets.Update(ctx, "N", "v", &emberpod.SecretOptions{Scope: "manual", Hosts: []string{}, ExpiresAt: &time.Time{}})
	_, _ = s.InjectAllSecrets(ctx)
}

func drain[T any](items iter.Seq2[T, error]) {
	for range items {
	}
}
