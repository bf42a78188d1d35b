namespace Emberpod;

/// <summary>A sandbox on the server. Disposing of it stops it, so hold it with <c>await using</c>.</summary>
public sealed class Sandbox : IAsyncDisposable
{
    private readonly Transport _transport;
    private readonly string _path;
    private bool _stopped;

    internal Sandbox(Transport transport, SandboxInfo info)
    {
        _transport = transport;
        _path = $"/sandbox/{Call.Segment(info.SandboxId)}";
        Info = info;
        Processes = new(transport, $"{_path}/processes");
        Files = new(transport, $"{_path}/files");
        Repl = new(transport, $"{_path}/repl");
        Computer = new(transport, _path);
    }

    /// <summary>The id by which <see cref="Sandboxes.GetAsync"/> finds it.</summary>
    public string Id => Info.SandboxId;

    /// <summary>Its description as last seen. <see cref="RefreshAsync"/> fetches it again.</summary>
    public SandboxInfo Info { get; private set; }

    /// <summary>Its processes.</summary>
    public Processes Processes { get; }

    /// <summary>Its files.</summary>
    public SandboxFiles Files { get; }

    /// <summary>Its code interpreters.</summary>
    public Repl Repl { get; }

    /// <summary>Its desktop.</summary>
    public Computer Computer { get; }

    /// <summary>Fetches its present description.</summary>
    public Task<SandboxInfo> RefreshAsync(CancellationToken cancellationToken = default) =>
        UpdateAsync(Call.Get(_path), cancellationToken);

    /// <summary>Runs a shell command, and returns its result whatever the exit code.</summary>
    public Task<CommandResult> RunAsync(
        string command, RunOptions? options = null, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<CommandResult>(Execute(command, options, stream: false), cancellationToken);

    /// <summary>Runs a program with no shell, so its arguments need no quoting.</summary>
    public Task<CommandResult> RunAsync(
        IEnumerable<string> argv, RunOptions? options = null, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<CommandResult>(Execute(argv, options, stream: false), cancellationToken);

    /// <summary>
    /// Runs a shell command each time that it is enumerated, and yields its output and then its exit. A connection that
    /// is cut resumes with no gap or repeat. Leaving early does not end the command: to be able to, use
    /// <see cref="Processes"/>.
    /// </summary>
    public IAsyncEnumerable<CommandEvent> StreamAsync(
        string command, RunOptions? options = null, CancellationToken cancellationToken = default) =>
        _transport.ReadEventsAsync(() => Execute(command, options, stream: true), cancellationToken);

    /// <summary>Runs a program with no shell each time that it is enumerated.</summary>
    public IAsyncEnumerable<CommandEvent> StreamAsync(
        IEnumerable<string> argv, RunOptions? options = null, CancellationToken cancellationToken = default) =>
        _transport.ReadEventsAsync(() => Execute(argv, options, stream: true), cancellationToken);

    /// <summary>Adds to its lifetime, up to the plan's longest.</summary>
    public Task<SandboxInfo> ExtendAsync(TimeSpan additional, CancellationToken cancellationToken = default) =>
        UpdateAsync(
            Post("extend", new { AdditionalSeconds = SecondsConverter.ToSeconds(additional) }), cancellationToken);

    /// <summary>Saves its files and frees its resources. Its processes do not survive.</summary>
    public Task<SandboxInfo> PauseAsync(CancellationToken cancellationToken = default) =>
        UpdateAsync(Post("pause", new { }), cancellationToken);

    /// <summary>Brings it back from a pause, for this long or else the lifetime that it was created with.</summary>
    public Task<SandboxInfo> ResumeAsync(TimeSpan? timeout = null, CancellationToken cancellationToken = default) =>
        UpdateAsync(Post("resume", new { TimeoutSeconds = SecondsConverter.ToSeconds(timeout) }), cancellationToken);

    /// <summary>Makes new sandboxes with this one's files. The caller disposes of each.</summary>
    public async Task<IReadOnlyList<Sandbox>> ForkAsync(
        ForkOptions? options = null, CancellationToken cancellationToken = default)
    {
        var reply = await _transport.SendAsync(Post("fork", Json.Fields(options)), cancellationToken)
            .ConfigureAwait(false);
        return reply.Field("sandboxes").As<List<SandboxInfo>>().ConvertAll(info => new Sandbox(_transport, info));
    }

    /// <summary>Saves its files under a name.</summary>
    public Task<Checkpoint> CheckpointAsync(
        string name, CheckpointOptions? options = null, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<Checkpoint>(
            Post("checkpoints", Json.Fields(options).With("name", name)), cancellationToken);

    /// <summary>Restores a checkpoint, which may be another sandbox's.</summary>
    public Task<RestoreResult> RestoreAsync(
        string checkpointId, RestoreOptions? options = null, CancellationToken cancellationToken = default)
    {
        var body = Json.Fields(options).With("checkpoint_id", checkpointId);
        var call = Call.Post($"{_path}/checkpoints/restore").Body(body);
        return _transport.SendAsync<RestoreResult>(call, cancellationToken);
    }

    /// <summary>Keeps one of its files as an artifact, which outlives it.</summary>
    public Task<Artifact> UploadArtifactAsync(
        string path, ArtifactOptions? options = null, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<Artifact>(
            Post("artifacts/upload", Json.Fields(options).With("path", path)), cancellationToken);

    /// <summary>Gives later commands these secrets as variables, and returns the names injected.</summary>
    public Task<IReadOnlyList<string>> InjectSecretsAsync(
        IEnumerable<string> names, CancellationToken cancellationToken = default) =>
        InjectAsync(new { Secrets = names }, cancellationToken);

    /// <summary>Gives later commands every secret that it may have, and returns their names.</summary>
    public Task<IReadOnlyList<string>> InjectAllSecretsAsync(CancellationToken cancellationToken = default) =>
        InjectAsync(new { All = true }, cancellationToken);

    /// <summary>Ends it and discards its files, also if it is paused.</summary>
    /// <exception cref="NotFoundException">It has ended already.</exception>
    public async Task StopAsync(CancellationToken cancellationToken = default)
    {
        await _transport.SendAsync(Post("stop", new { }), cancellationToken).ConfigureAwait(false);
        _stopped = true;
    }

    /// <summary>Stops it, unless it has ended already.</summary>
    public async ValueTask DisposeAsync()
    {
        try
        {
            if (!_stopped)
            {
                await StopAsync().ConfigureAwait(false);
            }
        }
        catch (NotFoundException)
        {
            _stopped = true;
        }
    }

    /// <inheritdoc/>
    public override string ToString() => Id;

    private Call Post(string route, object body) => Call.Post($"{_path}/{route}").Idempotent().Body(body);

    private Call Execute<T>(T command, RunOptions? options, bool stream) =>
        Post("execute", Json.Fields(options).With("command", command).With("stream", stream));

    private async Task<SandboxInfo> UpdateAsync(Call call, CancellationToken cancellationToken) =>
        Info = await _transport.SendAsync<SandboxInfo>(call, cancellationToken).ConfigureAwait(false);

    private async Task<IReadOnlyList<string>> InjectAsync(object body, CancellationToken cancellationToken)
    {
        var reply = await _transport.SendAsync(Call.Post($"{_path}/secrets/inject").Body(body), cancellationToken)
            .ConfigureAwait(false);
        return reply.Field("injected").As<List<string>>();
    }
}
