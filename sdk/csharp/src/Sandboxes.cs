using System.Text.Json;

namespace Emberpod;

/// <summary>Creates and finds sandboxes.</summary>
public sealed class Sandboxes
{
    private const int FirstPollMilliseconds = 100;
    private const int SlowestPollMilliseconds = 2000;

    private readonly Transport _transport;

    internal Sandboxes(Transport transport) => _transport = transport;

    /// <summary>
    /// Creates a sandbox, and returns it once it runs. If the server queues the request, this waits for its turn, and
    /// cancelling takes it out of the queue.
    /// </summary>
    public async Task<Sandbox> CreateAsync(
        SandboxOptions? options = null, CancellationToken cancellationToken = default)
    {
        var call = Call.Post("/sandbox/create").Idempotent().Body(Json.Fields(options));
        var reply = await _transport.SendAsync(call, cancellationToken).ConfigureAwait(false);
        if (reply.Text("sandbox_id") is null && reply.Text("request_id") is { } requestId)
        {
            reply = await WaitInQueueAsync($"/requests/{Call.Segment(requestId)}", cancellationToken)
                .ConfigureAwait(false);
        }

        return new(_transport, reply.As<SandboxInfo>());
    }

    /// <summary>Finds a sandbox.</summary>
    /// <exception cref="NotFoundException">There is none, or it has ended.</exception>
    public async Task<Sandbox> GetAsync(string id, CancellationToken cancellationToken = default)
    {
        var call = Call.Get($"/sandbox/{Call.Segment(id)}");
        return new(_transport, await _transport.SendAsync<SandboxInfo>(call, cancellationToken).ConfigureAwait(false));
    }

    /// <summary>Lists the sandboxes that match.</summary>
    public IAsyncEnumerable<Sandbox> ListAsync(
        SandboxQuery? query = null, CancellationToken cancellationToken = default) =>
        _transport.ListAsync<SandboxInfo>("/sandboxes", query, "sandboxes", info => info.SandboxId, cancellationToken)
            .Select(info => new Sandbox(_transport, info));

    private async Task<JsonElement> WaitInQueueAsync(string path, CancellationToken cancellationToken)
    {
        JsonElement request;
        var pause = FirstPollMilliseconds;
        try
        {
            do
            {
                await Task.Delay(pause, cancellationToken).ConfigureAwait(false);
                pause = Math.Min(pause * 2, SlowestPollMilliseconds);
                request = await _transport.SendAsync(Call.Get(path), cancellationToken).ConfigureAwait(false);
            }
            while (request.Text("status") == "queued");
        }
        catch (Exception e) when (e is OperationCanceledException or EmberpodException)
        {
            // The caller is owed the first failure. If this fails too, the request expires by itself.
            await WithdrawAsync(path).ConfigureAwait(ConfigureAwaitOptions.SuppressThrowing);
            throw;
        }

        var response = request.Field("response");
        return request.Text("status") == "completed"
            ? response
            : throw Errors.FromJson(
                request.Field("response_status").As<int>(), response.Field("error"), "The queued create failed.");
    }

    private async Task WithdrawAsync(string path)
    {
        try
        {
            await _transport.SendAsync(Call.Delete(path), CancellationToken.None).ConfigureAwait(false);
        }
        catch (ConflictException)
        {
            var completed = await _transport.SendAsync(Call.Get(path), CancellationToken.None).ConfigureAwait(false);
            var sandbox = new Sandbox(_transport, completed.Field("response").As<SandboxInfo>());
            await sandbox.DisposeAsync().ConfigureAwait(false);
        }
    }
}
