using System.Runtime.CompilerServices;
using System.Text.Json;
using System.Text.Json.Nodes;

namespace Emberpod;

/// <summary>One request, which may be sent several times.</summary>
internal sealed class Call(HttpMethod method, string path)
{
    // Otherwise Uri would resolve an id of "..", however it is escaped.
    private static readonly UriCreationOptions Verbatim = new() { DangerousDisablePathAndQueryCanonicalization = true };

    private string _target = path;
    private ReadOnlyMemory<byte> _body;
    private string? _contentType;

    public Dictionary<string, string> Headers { get; } = [];

    public Upload? Upload { get; private set; }

    /// <summary>Whether the server may get it twice.</summary>
    public bool IsRepeatable => method == HttpMethod.Get || Headers.ContainsKey("Idempotency-Key");

    public static Call Get(string path) => new(HttpMethod.Get, path);

    public static Call Post(string path) => new(HttpMethod.Post, path);

    public static Call Put(string path) => new(HttpMethod.Put, path);

    public static Call Delete(string path) => new(HttpMethod.Delete, path);

    /// <summary>Escapes an id or a name, so that it is exactly one segment of a path.</summary>
    public static string Segment(string value, [CallerArgumentExpression(nameof(value))] string? name = null)
    {
        ArgumentException.ThrowIfNullOrEmpty(value, name);
        return value is "." or ".." ? value.Replace(".", "%2E", StringComparison.Ordinal) : Uri.EscapeDataString(value);
    }

    public Call Query(string name, JsonNode? value)
    {
        if (value is JsonObject map)
        {
            foreach (var (key, each) in map)
            {
                Query($"{name}.{key}", each);
            }
        }
        else if (value is not null)
        {
            var separator = _target.Contains('?', StringComparison.Ordinal) ? '&' : '?';
            _target += $"{separator}{Uri.EscapeDataString(name)}={Uri.EscapeDataString(value.ToString())}";
        }

        return this;
    }

    public Call Query(object? options)
    {
        foreach (var (name, value) in Json.Fields(options))
        {
            Query(name, value);
        }

        return this;
    }

    /// <summary>Gives every attempt the same new key. Only for routes that honour one.</summary>
    public Call Idempotent()
    {
        Headers["Idempotency-Key"] = Guid.NewGuid().ToString();
        return this;
    }

    public Call Body(object value)
    {
        _body = JsonSerializer.SerializeToUtf8Bytes(value, Json.Options);
        _contentType = "application/json";
        return this;
    }

    public Call Content(ReadOnlyMemory<byte> bytes)
    {
        _body = bytes;
        _contentType = "application/octet-stream";
        return this;
    }

    public Call Content(Stream source)
    {
        Upload = new Upload(source);
        return Content(ReadOnlyMemory<byte>.Empty);
    }

    public HttpRequestMessage ToRequest(string root)
    {
        var request = new HttpRequestMessage(method, new Uri(root + _target, Verbatim));
        foreach (var (name, value) in Headers)
        {
            request.Headers.Add(name, value);
        }

        // Even an empty body keeps SocketsHttpHandler from resending when a connection closes without a reply.
        if (method != HttpMethod.Get || _contentType is not null)
        {
            request.Content = Upload?.ToContent() ?? BytesToContent();
            request.Headers.ExpectContinue = request.Content is AnnouncedContent;
            request.Content.Headers.ContentType = _contentType is null ? null : new(_contentType);
        }

        return request;
    }

    private HttpContent BytesToContent() => _body.Length < AnnouncedContent.LargeBytes
        ? new ReadOnlyMemoryContent(_body)
        : new AnnouncedContent((connection, token) => connection.WriteAsync(_body, token).AsTask(), _body.Length);
}
