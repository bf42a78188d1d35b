using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>How a file is kept as an artifact.</summary>
public sealed record ArtifactOptions
{
    /// <summary>The media type. The default goes by the extension.</summary>
    public string? ContentType { get; init; }

    /// <summary>Removes it after this long. By default, it stays.</summary>
    [JsonConverter(typeof(SecondsConverter))]
    public TimeSpan? ExpiresIn { get; init; }

    /// <summary>Labels to list it by.</summary>
    public IReadOnlyDictionary<string, string>? Metadata { get; init; }
}

/// <summary>Which artifacts to list.</summary>
public sealed record ArtifactQuery
{
    /// <summary>Keeps those of this sandbox.</summary>
    public string? SandboxId { get; init; }

    /// <summary>Keeps those with all of these labels.</summary>
    public IReadOnlyDictionary<string, string>? Metadata { get; init; }

    /// <summary>How many to fetch with each request.</summary>
    [JsonPropertyName("limit")]
    public int? PageSize { get; init; }
}
