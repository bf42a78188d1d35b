using System.Text;

namespace Emberpod;

/// <summary>A sandbox's processes: those started in the background, and the commands that it has run.</summary>
public sealed class Processes
{
    private readonly Transport _transport;
    private readonly string _path;

    internal Processes(Transport transport, string path) => (_transport, _path) = (transport, path);

    /// <summary>Starts a shell command in the background, and returns once it runs.</summary>
    public Task<ProcessInfo> StartAsync(
        string command, ProcessOptions? options = null, CancellationToken cancellationToken = default) =>
        SendAsync(Call.Post(_path).Idempotent().Body(Json.Fields(options).With("command", command)), cancellationToken);

    /// <summary>Starts a program with no shell in the background, and returns once it runs.</summary>
    public Task<ProcessInfo> StartAsync(
        IEnumerable<string> argv, ProcessOptions? options = null, CancellationToken cancellationToken = default) =>
        SendAsync(Call.Post(_path).Idempotent().Body(Json.Fields(options).With("command", argv)), cancellationToken);

    /// <summary>Fetches a process's present state.</summary>
    public Task<ProcessInfo> GetAsync(string id, CancellationToken cancellationToken = default) =>
        SendAsync(Call.Get(PathOf(id)), cancellationToken);

    /// <summary>Lists those that match, newest first.</summary>
    public IAsyncEnumerable<ProcessInfo> ListAsync(
        ProcessQuery? query = null, CancellationToken cancellationToken = default) =>
        _transport.ListAsync<ProcessInfo>(_path, query, "processes", process => process.ProcessId, cancellationToken);

    /// <summary>Reads a range of output, without waiting for more.</summary>
    public Task<ProcessLogs> GetLogsAsync(
        string id, LogQuery? query = null, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<ProcessLogs>(Call.Get($"{PathOf(id)}/logs").Query(query), cancellationToken);

    /// <summary>
    /// Yields a process's output, and then its exit. A connection that is cut resumes with no gap or repeat.
    /// </summary>
    public IAsyncEnumerable<CommandEvent> StreamAsync(
        string id, StreamFrom from = StreamFrom.Start, CancellationToken cancellationToken = default)
    {
        var path = $"{PathOf(id)}/stream";
        var query = from == StreamFrom.Start ? null : new { From = from };
        return _transport.ReadEventsAsync(() => Call.Get(path).Query(query), cancellationToken);
    }

    /// <summary>Writes text, as UTF-8, to a process that has a terminal or an open input.</summary>
    public Task<ProcessInfo> WriteStdinAsync(string id, string text, CancellationToken cancellationToken = default) =>
        WriteStdinAsync(id, Encoding.UTF8.GetBytes(text), cancellationToken);

    /// <summary>Writes bytes to a process that has a terminal or an open input.</summary>
    public Task<ProcessInfo> WriteStdinAsync(
        string id, ReadOnlyMemory<byte> bytes, CancellationToken cancellationToken = default) =>
        SendAsync(Call.Post($"{PathOf(id)}/stdin").Content(bytes), cancellationToken);

    /// <summary>Gives a process the end of its input.</summary>
    public Task<ProcessInfo> CloseStdinAsync(string id, CancellationToken cancellationToken = default) =>
        SendAsync(Call.Post($"{PathOf(id)}/stdin").Query("close", true), cancellationToken);

    /// <summary>Sends a signal, such as <c>TERM</c>, to a process's group. It does not wait for an effect.</summary>
    public Task<ProcessInfo> SignalAsync(string id, string signal, CancellationToken cancellationToken = default) =>
        SendAsync(Call.Post($"{PathOf(id)}/signal").Body(new { signal }), cancellationToken);

    /// <summary>Kills a process and all its descendants, and returns once they are gone.</summary>
    public Task<ProcessInfo> KillAsync(string id, CancellationToken cancellationToken = default) =>
        SendAsync(Call.Delete(PathOf(id)), cancellationToken);

    private string PathOf(string id) => $"{_path}/{Call.Segment(id)}";

    private Task<ProcessInfo> SendAsync(Call call, CancellationToken cancellationToken) =>
        _transport.SendAsync<ProcessInfo>(call, cancellationToken);
}
