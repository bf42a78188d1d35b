namespace Emberpod;

/// <summary>Configures an <see cref="EmberpodClient"/>.</summary>
public sealed class EmberpodClientOptions
{
    /// <summary>The server's URL. The default is <c>EMBERPOD_URL</c>.</summary>
    public string? Url { get; set; }

    /// <summary>The API key. The default is <c>EMBERPOD_API_KEY</c>.</summary>
    public string? ApiKey { get; set; }

    /// <summary>How many more attempts a call gets, where they are safe. The default is 4.</summary>
    public int MaxRetries { get; set; } = 4;

    /// <summary>For a proxy or private roots. It must not follow redirects, and the caller disposes of it.</summary>
    public HttpMessageHandler? Handler { get; set; }
}
