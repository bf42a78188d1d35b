namespace Emberpod;

/// <summary>One kernel in a sandbox. Disposing of it deletes it.</summary>
public sealed class ReplSession : IAsyncDisposable
{
    private readonly Transport _transport;
    private readonly string _path;

    internal ReplSession(Transport transport, string path, ReplSessionInfo info) =>
        (_transport, _path, Info) = (transport, path, info);

    /// <summary>The id by which <see cref="Repl.GetSessionAsync"/> finds it.</summary>
    public string Id => Info.Id;

    /// <summary>Its description as of when it was created or found.</summary>
    public ReplSessionInfo Info { get; }

    /// <summary>Runs code, and returns the result even if the code raised.</summary>
    public Task<CellResult> RunAsync(
        string code, CellOptions? options = null, CancellationToken cancellationToken = default)
    {
        var body = Json.Fields(options is null ? null : options with { Language = null }).With("code", code);
        var call = Call.Post($"{_path}/execute").Idempotent().Body(body);
        return _transport.SendAsync<CellResult>(call, cancellationToken);
    }

    /// <summary>Kills its kernel.</summary>
    public Task DeleteAsync(CancellationToken cancellationToken = default) =>
        _transport.SendAsync(Call.Delete(_path), cancellationToken);

    /// <summary>Deletes it, unless it is gone already.</summary>
    public async ValueTask DisposeAsync()
    {
        try
        {
            await DeleteAsync().ConfigureAwait(false);
        }
        catch (EmberpodException e) when (e is NotFoundException or ConflictException)
        {
            // It has been deleted, or its sandbox has been stopped or paused.
        }
    }
}
