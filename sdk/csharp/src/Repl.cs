namespace Emberpod;

/// <summary>A sandbox's Jupyter kernels, which keep their variables from one cell of code to the next.</summary>
public sealed class Repl
{
    private readonly Transport _transport;
    private readonly string _path;

    internal Repl(Transport transport, string path) => (_transport, _path) = (transport, path);

    /// <summary>Runs code in its language's default session, and returns the result even if the code raised.</summary>
    public Task<CellResult> RunAsync(
        string code, CellOptions? options = null, CancellationToken cancellationToken = default)
    {
        var call = Call.Post($"{_path}/execute").Idempotent().Body(Json.Fields(options).With("code", code));
        return _transport.SendAsync<CellResult>(call, cancellationToken);
    }

    /// <summary>Starts a session with a state of its own.</summary>
    public Task<ReplSession> CreateSessionAsync(
        ReplSessionOptions? options = null, CancellationToken cancellationToken = default) =>
        SessionAsync(Call.Post($"{_path}/sessions").Idempotent().Body(Json.Fields(options)), cancellationToken);

    /// <summary>Finds a session.</summary>
    public Task<ReplSession> GetSessionAsync(string id, CancellationToken cancellationToken = default) =>
        SessionAsync(Call.Get($"{_path}/sessions/{Call.Segment(id)}"), cancellationToken);

    private async Task<ReplSession> SessionAsync(Call call, CancellationToken cancellationToken)
    {
        var info = await _transport.SendAsync<ReplSessionInfo>(call, cancellationToken).ConfigureAwait(false);
        return new(_transport, $"{_path}/sessions/{Call.Segment(info.Id)}", info);
    }
}
