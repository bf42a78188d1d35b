using System.Text;
using System.Text.Json;

namespace Emberpod;

/// <summary>Sends calls, and decides which failures are safe to retry.</summary>
internal sealed class Transport : IDisposable
{
    private const int LongestErrorBytes = 1 << 20;

    private readonly HttpClient _http;
    private readonly string _root;
    private readonly string _apiKey;
    private readonly int _maxRetries;
    private readonly bool _ownsHandler;

    public Transport(string root, string apiKey, int maxRetries, HttpMessageHandler? handler)
    {
        (_root, _apiKey, _maxRetries, _ownsHandler) = (root, apiKey, maxRetries, handler is null);
        handler ??= new SocketsHttpHandler
        {
            AllowAutoRedirect = false,
            UseCookies = false,
            ConnectTimeout = TimeSpan.FromSeconds(10),
            Expect100ContinueTimeout = TimeSpan.FromSeconds(3),
            PooledConnectionLifetime = TimeSpan.FromMinutes(5),
            ResponseDrainTimeout = TimeSpan.FromMilliseconds(100),
        };
        _http = new HttpClient(handler, _ownsHandler) { Timeout = Timeout.InfiniteTimeSpan };
        _http.DefaultRequestHeaders.Authorization = new("Bearer", apiKey);
        _http.DefaultRequestHeaders.UserAgent.Add(
            new("emberpod-csharp", typeof(Transport).Assembly.GetName().Version?.ToString(3)));
    }

    public Backoff NewBackoff() => new(_maxRetries);

    public async Task<T> SendAsync<T>(Call call, CancellationToken cancellationToken) =>
        (await SendAsync(call, cancellationToken).ConfigureAwait(false)).As<T>();

    /// <summary>Gives the reply's JSON, or the default element if it has no body.</summary>
    public async Task<JsonElement> SendAsync(Call call, CancellationToken cancellationToken)
    {
        var backoff = NewBackoff();
        while (true)
        {
            using var reply = await OpenAsync(call, backoff, cancellationToken).ConfigureAwait(false);
            try
            {
                var body = await reply.Content.ReadAsByteArrayAsync(cancellationToken).ConfigureAwait(false);
                var json = Json.Parse(body);
                return json.ValueKind != JsonValueKind.Undefined || body.Length == 0 ? json : throw Refusal(reply, body);
            }
            catch (Exception e) when (e is HttpRequestException or IOException)
            {
                if (!call.IsRepeatable)
                {
                    throw Broken(e);
                }

                await backoff.PauseOrThrowAsync(Broken(e), cancellationToken).ConfigureAwait(false);
            }
        }
    }

    /// <summary>Gives a successful reply, whose body is still to be read.</summary>
    public async Task<HttpResponseMessage> OpenAsync(Call call, Backoff backoff, CancellationToken cancellationToken)
    {
        while (true)
        {
            EmberpodException failure;
            bool safe;
            try
            {
                using var request = call.ToRequest(_root);
                var reply = await _http.SendAsync(request, HttpCompletionOption.ResponseHeadersRead, cancellationToken)
                    .ConfigureAwait(false);
                if (reply.IsSuccessStatusCode)
                {
                    return reply;
                }

                failure = await ReadRefusalAsync(reply, cancellationToken).ConfigureAwait(false);
                safe = (int)reply.StatusCode switch
                {
                    429 => failure.Code == "RATE_LIMIT_EXCEEDED",
                    502 or 503 or 504 => call.IsRepeatable,
                    _ => false,
                };
            }
            catch (Exception e) when (e is HttpRequestException or IOException or { InnerException: TimeoutException })
            {
                cancellationToken.ThrowIfCancellationRequested();
                call.Upload?.Failure?.Throw();
                var unsent = CouldNotConnect(e);
                failure = unsent ? new ConnectionException($"Cannot connect to {_root}: {e.Message}", e) : Broken(e);
                safe = unsent || call.IsRepeatable;
            }

            if (!safe || call.Upload is { Started: true })
            {
                throw failure;
            }

            await backoff.PauseOrThrowAsync(failure, cancellationToken).ConfigureAwait(false);
        }
    }

    public ConnectionException Broken(Exception cause) =>
        new($"The connection to {_root} broke: {cause.GetBaseException().Message}", cause);

    public void Dispose() => _http.Dispose();

    // Our own handler's only timeout is that of connecting.
    private bool CouldNotConnect(Exception e) =>
        e is HttpRequestException
        {
            HttpRequestError: HttpRequestError.ConnectionError or HttpRequestError.NameResolutionError,
        }
        || (e is OperationCanceledException && _ownsHandler);

    private async Task<EmberpodException> ReadRefusalAsync(
        HttpResponseMessage reply, CancellationToken cancellationToken)
    {
        using (reply)
        {
            try
            {
                await reply.Content.LoadIntoBufferAsync(LongestErrorBytes, cancellationToken).ConfigureAwait(false);
                return Refusal(reply, await reply.Content.ReadAsByteArrayAsync(cancellationToken).ConfigureAwait(false));
            }
            catch (Exception e) when (e is HttpRequestException or IOException)
            {
                return Refusal(reply, []); // The status says enough.
            }
        }
    }

    // A proxy's page may quote the request's headers.
    private EmberpodException Refusal(HttpResponseMessage reply, byte[] body) =>
        Errors.FromReply(reply, Encoding.UTF8.GetString(body).Replace(_apiKey, "[API key]", StringComparison.Ordinal));
}
