using System.Text.Json;
using System.Text.RegularExpressions;

namespace Emberpod;

/// <summary>The way in to an Emberpod server. It is thread-safe and holds a pool of connections, so share it.</summary>
/// <remarks>
/// A call that fails throws an <see cref="EmberpodException"/>. Cancelling one closes its connection, which does not
/// end a command that it started.
/// </remarks>
public sealed partial class EmberpodClient : IDisposable
{
    private readonly Transport _transport;

    /// <summary>Makes a client, without calling the server.</summary>
    /// <exception cref="ArgumentException">The URL or the key is missing or malformed.</exception>
    public EmberpodClient(EmberpodClientOptions? options = null)
    {
        options ??= new();
        ArgumentOutOfRangeException.ThrowIfNegative(options.MaxRetries);

        // No message has a value in it, which could be the key in the wrong place.
        var url = ApiSuffix().Replace(Setting(options.Url, "URL", "EMBERPOD_URL"), "", count: 1);
        if (!Uri.TryCreate($"{url}/api/v1", UriKind.Absolute, out var root)
            || root is not { Scheme: "http" or "https", Query: "", Fragment: "", UserInfo: "" })
        {
            throw new ArgumentException("The URL must look like https://host or http://host:port.", nameof(options));
        }

        var key = Setting(options.ApiKey, "API key", "EMBERPOD_API_KEY");
        if (key.AsSpan().ContainsAnyExceptInRange('!', '~'))
        {
            throw new ArgumentException("The API key has a space or a character beyond ASCII.", nameof(options));
        }

        if (FollowsRedirects(options.Handler))
        {
            throw new ArgumentException("The handler must have AllowAutoRedirect = false.", nameof(options));
        }

        _transport = new Transport(root.AbsoluteUri, key, options.MaxRetries, options.Handler);
        Sandboxes = new(_transport);
        Checkpoints = new(_transport);
        Artifacts = new(_transport);
        Secrets = new(_transport);
    }

    /// <summary>The organization's sandboxes.</summary>
    public Sandboxes Sandboxes { get; }

    /// <summary>The organization's checkpoints.</summary>
    public Checkpoints Checkpoints { get; }

    /// <summary>The organization's artifacts.</summary>
    public Artifacts Artifacts { get; }

    /// <summary>The organization's secrets.</summary>
    public Secrets Secrets { get; }

    /// <summary>Calls any route that answers with JSON.</summary>
    /// <param name="method">The route's method.</param>
    /// <param name="path">What follows <c>/api/v1</c>, such as <c>/templates</c>, already escaped.</param>
    /// <param name="body">Anything that serializes to JSON. Names of properties become snake_case.</param>
    /// <param name="query">Parameters, which are escaped here.</param>
    /// <param name="idempotencyKey">Lets the call be retried, so give it only to a route that honours it.</param>
    /// <param name="cancellationToken">Abandons the call.</param>
    public Task<JsonElement> RequestAsync(
        HttpMethod method,
        string path,
        object? body = null,
        IReadOnlyDictionary<string, string>? query = null,
        string? idempotencyKey = null,
        CancellationToken cancellationToken = default)
    {
        ArgumentNullException.ThrowIfNull(path);
        var route = ApiPrefix().Replace(path.Trim(), "/");
        if (route.AsSpan().ContainsAnyExceptInRange('!', '~'))
        {
            throw new ArgumentException("Escape the path's spaces and characters beyond ASCII.", nameof(path));
        }

        var call = new Call(method, route).Query(query);
        if (!string.IsNullOrWhiteSpace(idempotencyKey))
        {
            call.Headers["Idempotency-Key"] = idempotencyKey.Trim();
        }

        return _transport.SendAsync(body is null ? call : call.Body(body), cancellationToken);
    }

    /// <summary>Closes its connections. It stops no sandbox.</summary>
    public void Dispose() => _transport.Dispose();

    private static string Setting(string? given, string name, string variable) =>
        (given ?? Environment.GetEnvironmentVariable(variable))?.Trim() is { Length: > 0 } value
            ? value
            : throw new ArgumentException($"No {name}: pass one, or set {variable}.");

    private static bool FollowsRedirects(HttpMessageHandler? handler) => handler switch
    {
        DelegatingHandler outer => FollowsRedirects(outer.InnerHandler),
        SocketsHttpHandler { AllowAutoRedirect: true } or HttpClientHandler { AllowAutoRedirect: true } => true,
        _ => false,
    };

    [GeneratedRegex("(?<![:/])/*(/api(/v1)?)?/*$")]
    private static partial Regex ApiSuffix();

    [GeneratedRegex("^/?(api/v1/)?")]
    private static partial Regex ApiPrefix();
}
