using Emberpod;

/// <summary>Makes the requests of tests/sdks/options.yaml.</summary>
internal static class EveryOption
{
    private static readonly Dictionary<string, string> Env = new() { ["A"] = "b" };
    private static readonly Dictionary<string, string> Labels = new() { ["k"] = "v" };
    private static readonly TimeSpan Minute = TimeSpan.FromMinutes(1);

    public static async Task SendAsync(EmberpodClient client, Sandbox box)
    {
        foreach (var call in Calls(client, box))
        {
            // The proxy refuses each request, once it has recorded it.
            await call.ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
        }
    }

    private static IEnumerable<Task> Calls(EmberpodClient client, Sandbox box)
    {
        string[] allow = ["a.test"], deny = ["b.test"];
        yield return client.Sandboxes.CreateAsync(new()
        {
            Image = "i",
            Template = "t",
            CheckpointId = "c",
            Cpus = 0.5,
            Memory = "1Gi",
            EphemeralStorage = "2Gi",
            Isolation = "gvisor",
            Gpu = new(1, "T"),
            WritablePaths = ["/w"],
            Env = Env,
            Metadata = Labels,
            IsPrivate = true,
            OtherFields = new Dictionary<string, object> { ["egress"] = new { Default = "deny", allow, deny } },
            Timeout = Minute,
            IdleTimeout = TimeSpan.FromSeconds(1.5),
            OnExpiry = OnExpiry.Pause,
            Queue = true,
            QueueTimeout = TimeSpan.FromSeconds(3),
        });
        yield return Fetch(client.Sandboxes.ListAsync(new() { Status = SandboxStatus.Paused }));
        yield return box.ResumeAsync(Minute);
        yield return box.ForkAsync(new() { Count = 2, Metadata = Labels, Timeout = Minute });
        yield return box.Processes.StartAsync(
            "c", new() { Name = "n", WorkingDir = "/d", Env = Env, Pty = new(100, 30), Timeout = Minute });
        yield return Fetch(
            box.Processes.ListAsync(new() { Status = ProcessStatus.Running, Name = "n", Background = false }));
        yield return box.Processes.GetLogsAsync("p", new() { Stream = OutputChannel.Stderr, Offset = 1, Limit = 2 });
        yield return box.Files.WriteAsync("f", "", (UnixFileMode)0b111_101_101);
        yield return Fetch(box.Files.ListAsync("d", new() { Recursive = true, Depth = 2 }));
        yield return box.Files.MoveAsync("a", "b", overwrite: false);
        yield return box.Repl.RunAsync("1", new() { Language = "js", Env = Env, Timeout = Minute });
        yield return box.Repl.CreateSessionAsync(new() { WorkingDir = "/d", Env = Env });
        yield return box.Computer.ScreenshotAsync(
            new() { Region = new(1, 2, 3, 4), Format = ImageFormat.Jpeg, Quality = 50 });
        yield return box.Computer.MouseAsync(
            MouseAction.Drag, new() { X = 1, Y = 2, ToX = 0, ToY = 4, Button = MouseButton.Right, Modifiers = "ctrl" });
        yield return box.Computer.MouseAsync(MouseAction.Scroll, new() { Direction = ScrollDirection.Up, Amount = 5 });
        yield return box.Computer.TypeAsync("t", TimeSpan.FromMilliseconds(20));
        yield return box.CheckpointAsync(
            "n",
            new() { Description = "d", Metadata = Labels, IncludePaths = ["a"], ExcludePaths = ["b"], IncludeEnv = true });
        yield return box.RestoreAsync("c", new() { Exact = true, Overwrite = false, RestoreEnv = true });
        yield return Fetch(client.Checkpoints.ListAsync(new() { SandboxId = "s" }));
        yield return box.UploadArtifactAsync("f", new() { ContentType = "a/b", Metadata = Labels, ExpiresIn = Minute });
        yield return Fetch(client.Artifacts.ListAsync(new() { SandboxId = "s", Metadata = Labels }));
        yield return client.Artifacts.GetUrlAsync("a", TimeSpan.FromHours(2));
        var expiry = new DateTimeOffset(2030, 1, 2, 4, 4, 5, TimeSpan.FromHours(1));
        yield return client.Secrets.CreateAsync(
            "N", "v", new() { Hosts = allow, AllowedSandboxPatterns = ["s*"], ExpiresAt = expiry });
        yield return client.Secrets.UpdateAsync(
            "N", "v", new() { Scope = SecretScope.Manual, Hosts = [], NeverExpires = true });
        yield return box.InjectAllSecretsAsync();
    }

    private static Task<List<T>> Fetch<T>(IAsyncEnumerable<T> items) => items.ToListAsync().AsTask();
}
