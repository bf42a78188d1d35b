using System.Text.Json;
using System.Text.Json.Nodes;
using Emberpod;

internal sealed class Call(string name, JsonNode args, CancellationToken token)
{
    public static readonly JsonSerializerOptions SnakeCase = new()
    {
        PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower,
    };

    private static readonly Dictionary<string, Sandbox> Sandboxes = [];
    private static readonly Dictionary<string, ReplSession> Sessions = [];

    private static EmberpodClient Client { get; set; } = null!;

    private Sandbox Box => Sandboxes[Text("sandbox")];

    private string Path => Text("path");

    private string Process => Text("process");

    private int? PageSize => (int?)args["page_size"];

    public async Task<object> AnswerAsync()
    {
        try
        {
            return new { Value = await MakeAsync() };
        }
        catch (EmberpodException e)
        {
            var error = new { Kind = KindOf(e), Status = e.StatusCode, e.Code, e.Message, e.RequestId, e.Details };
            return new { error };
        }
        catch (ArgumentException e)
        {
            return new { Error = new { Kind = "validation", e.Message } };
        }
        catch (IOException e)
        {
            return new { Error = new { Kind = "other", e.Message } };
        }
        catch (OperationCanceledException)
        {
            return new { Error = new { Kind = "cancelled" } };
        }
    }

    private static string KindOf(EmberpodException e) => e switch
    {
        ValidationException => "validation",
        AuthenticationException => "authentication",
        PermissionException => "permission",
        NotFoundException => "not_found",
        ConflictException => "conflict",
        RateLimitException => "rate_limit",
        ServerException => "server",
        ConnectionException => "connection",
        _ => "api",
    };

    private static Type TypeOf(string schema) => schema switch
    {
        "Sandbox" => typeof(SandboxInfo),
        "Process" => typeof(ProcessInfo),
        "ReplSession" => typeof(ReplSessionInfo),
        "ExecResult" => typeof(CommandResult),
        "Logs" => typeof(ProcessLogs),
        "Entry" => typeof(FileEntry),
        _ => typeof(Sandbox).Assembly.GetType($"Emberpod.{schema}", throwOnError: true)!,
    };

    private static Sandbox Keep(Sandbox sandbox) => Sandboxes[sandbox.Id] = sandbox;

    private static ReplSession Keep(ReplSession session) => Sessions[session.Id] = session;

    private async Task<object?> MakeAsync() => name switch
    {
        "decode" => args["value"].Deserialize(TypeOf(Text("type")), SnakeCase),
        "request" => await Client.RequestAsync(
            new(Text("method")), Path, args["body"], Map("query"), Text("idempotency_key"), token),
        "create" => Keep(await Client.Sandboxes.CreateAsync(SandboxOptions(), token)).Info,
        "describe" => $"{Client} {Box} {Box.Info}",
        "scoped" => await ScopedAsync(),
        "get" => Keep(await Client.Sandboxes.GetAsync(Text("sandbox"), token)).Info,
        "list" => await TakeAsync(
            Client.Sandboxes.ListAsync(new() { Metadata = Map("metadata"), PageSize = PageSize }, token), s => s.Id),
        "pause" => await Box.PauseAsync(token),
        "resume" => await Box.ResumeAsync(cancellationToken: token),
        "extend" => await Box.ExtendAsync(Seconds("seconds")!.Value, token),
        "fork" => (await Box.ForkAsync(new() { Count = (int?)args["count"] }, token)).Select(s => Keep(s).Id).ToList(),
        "run" => await (List("command") is { } argv
            ? Box.RunAsync(argv, RunOptions(), token)
            : Box.RunAsync(Text("command"), RunOptions(), token)),
        "stream" => await GatherAsync(Box.StreamAsync(Text("command"), cancellationToken: token)),
        "process.start" => await (List("command") is { } argv
            ? Box.Processes.StartAsync(argv, new() { StdinOpen = (bool?)args["stdin_open"] }, token)
            : Box.Processes.StartAsync(Text("command"), new() { StdinOpen = (bool?)args["stdin_open"] }, token)),
        "process.get" => await Box.Processes.GetAsync(Process, token),
        "process.kill" => await Box.Processes.KillAsync(Process, token),
        "process.list" => await TakeAsync(
            Box.Processes.ListAsync(new() { PageSize = PageSize }, token), p => p.ProcessId),
        "process.stream" => await GatherAsync(Box.Processes.StreamAsync(Process, cancellationToken: token)),
        "process.logs" => await Box.Processes.GetLogsAsync(Process, cancellationToken: token),
        "file.read" => await Box.Files.ReadBytesAsync(Path, token),
        "file.list" => await TakeAsync(Box.Files.ListAsync(Path, new() { PageSize = PageSize }, token), f => f.Name),
        "file.stat" => await Box.Files.StatAsync(Path, token),
        "repl.run" => await (Text("session") is { } session
            ? Sessions[session].RunAsync(Text("code"), cancellationToken: token)
            : Box.Repl.RunAsync(Text("code"), cancellationToken: token)),
        "repl.create" => Keep(await Box.Repl.CreateSessionAsync(new() { Language = Text("language") }, token)).Info,
        "computer.screen" => await Box.Computer.GetScreenAsync(token),
        "computer.screenshot" => await Box.Computer.ScreenshotAsync(new() { Scale = (double?)args["scale"] }, token),
        "checkpoint.create" => await Box.CheckpointAsync(Text("name"), cancellationToken: token),
        "checkpoint.get" => await Client.Checkpoints.GetAsync(Text("checkpoint"), token),
        "checkpoint.list" => await TakeAsync(
            Client.Checkpoints.ListAsync(new() { PageSize = PageSize }, token), c => c.Id),
        "artifact.upload" => await Box.UploadArtifactAsync(Path, cancellationToken: token),
        "artifact.get" => await Client.Artifacts.GetAsync(Text("artifact"), token),
        "artifact.url" => await Client.Artifacts.GetUrlAsync(Text("artifact"), cancellationToken: token),
        "artifact.list" => await TakeAsync(Client.Artifacts.ListAsync(new() { PageSize = PageSize }, token), a => a.Id),
        "secret.create" => await Client.Secrets.CreateAsync(
            Text("name"), Text("value"), new() { Scope = args["scope"].Deserialize<SecretScope?>() }, token),
        "secret.update" => await Client.Secrets.UpdateAsync(Text("name"), Text("value"), cancellationToken: token),
        "secret.list" => await TakeAsync(Client.Secrets.ListAsync(PageSize, token), s => s.Name),
        _ => await PerformAsync(),
    };

    private async Task<object?> PerformAsync()
    {
        await (name switch
        {
            "connect" => Task.Run(Connect),
            "options" => EveryOption.SendAsync(Client, Box),
            "file.upload_failing" => Box.Files.UploadAsync(Path, new FailingSource(), cancellationToken: token),
            "stop" => Box.StopAsync(token),
            "process.stdin" => WriteStdinAsync(),
            "process.signal" => Box.Processes.SignalAsync(Process, Text("signal"), token),
            "file.write" => Box.Files.WriteAsync(Path, Convert.FromBase64String(Text("content")), null, token),
            "file.upload" => UploadAsync(),
            "file.download" => Box.Files.DownloadToFileAsync(Path, Text("local"), token),
            "file.mkdir" => Box.Files.CreateDirectoryAsync(Path, token),
            "file.delete" => Box.Files.DeleteAsync(Path, (bool)args["recursive"]!, token),
            "file.move" => Box.Files.MoveAsync(Text("source"), Text("destination"), cancellationToken: token),
            "repl.delete" => Sessions[Text("session")].DeleteAsync(token),
            "computer.click" => Box.Computer.ClickAsync((int)args["x"]!, (int)args["y"]!, token),
            "computer.type" => Box.Computer.TypeAsync(Text("text"), cancellationToken: token),
            "computer.press" => Box.Computer.PressAsync(Text("key"), token),
            "checkpoint.restore" => Box.RestoreAsync(Text("checkpoint"), cancellationToken: token),
            "checkpoint.delete" => Client.Checkpoints.DeleteAsync(Text("checkpoint"), token),
            "artifact.download" => Client.Artifacts.DownloadToFileAsync(Text("artifact"), Text("local"), token),
            "artifact.delete" => Client.Artifacts.DeleteAsync(Text("artifact"), token),
            "secret.delete" => Client.Secrets.DeleteAsync(Text("name"), token),
            "secret.inject" => Box.InjectSecretsAsync(List("names")!, token),
            _ => throw new NotSupportedException(name),
        });
        return null;
    }

    private void Connect()
    {
        var options = new EmberpodClientOptions { Url = Text("url"), ApiKey = Text("api_key") };
        options.MaxRetries = (int?)args["max_retries"] ?? options.MaxRetries;
        Client = new(options);
    }

    private SandboxOptions SandboxOptions() => new()
    {
        Timeout = Seconds("timeout_seconds"),
        Env = Map("env"),
        Metadata = Map("metadata"),
        CheckpointId = Text("checkpoint_id"),
        Queue = (bool?)args["queue"],
    };

    private RunOptions RunOptions() =>
        new() { WorkingDir = Text("cwd"), Env = Map("env"), Stdin = Text("stdin"), Timeout = Seconds("timeout_seconds") };

    private async Task<string> ScopedAsync()
    {
        try
        {
            await using var sandbox = await Client.Sandboxes.CreateAsync(cancellationToken: token);
            if (Text("command") is { } command)
            {
                await sandbox.RunAsync(command, cancellationToken: token);
            }

            throw new ArithmeticException(sandbox.Id);
        }
        catch (ArithmeticException left)
        {
            return left.Message;
        }
    }

    private async Task WriteStdinAsync()
    {
        await Box.Processes.WriteStdinAsync(Process, Text("text"), token);
        if ((bool)args["close"]!)
        {
            await Box.Processes.CloseStdinAsync(Process, token);
        }
    }

    private async Task UploadAsync()
    {
        await using var source = File.OpenRead(Text("local"));
        await Box.Files.UploadAsync(Path, source, cancellationToken: token);
    }

    private async Task<object> GatherAsync(IAsyncEnumerable<CommandEvent> stream)
    {
        var events = await TakeAsync(stream, each => each);
        return new
        {
            Stdout = string.Concat(events.OfType<CommandEvent.Stdout>().Select(each => each.Data)),
            Stderr = string.Concat(events.OfType<CommandEvent.Stderr>().Select(each => each.Data)),
            ExitCode = (events[^1] as CommandEvent.Exited)?.Code,
        };
    }

    private ValueTask<List<TField>> TakeAsync<T, TField>(IAsyncEnumerable<T> items, Func<T, TField> field) =>
        items.Take((int?)args["take"] ?? int.MaxValue).Select(field).ToListAsync();

    private string Text(string key) => (string)args[key]!;

    private TimeSpan? Seconds(string key) => (double?)args[key] is { } seconds ? TimeSpan.FromSeconds(seconds) : null;

    private List<string>? List(string key) => (args[key] as JsonArray).Deserialize<List<string>>();

    private Dictionary<string, string>? Map(string key) => args[key].Deserialize<Dictionary<string, string>>();

    private sealed class FailingSource() : MemoryStream(new byte[100_000])
    {
        public override ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken cancellationToken = default) =>
            Position < Length ? base.ReadAsync(buffer, cancellationToken) : throw new IOException("the source broke");
    }
}
