using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>How much of a directory to list.</summary>
public sealed record FileQuery
{
    /// <summary>Lists the whole tree.</summary>
    public bool? Recursive { get; init; }

    /// <summary>Lists this many levels.</summary>
    public int? Depth { get; init; }

    /// <summary>How many to fetch with each request.</summary>
    [JsonPropertyName("limit")]
    public int? PageSize { get; init; }
}
