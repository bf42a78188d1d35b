using System.Collections.ObjectModel;

namespace Emberpod;

/// <summary>A file that outlives its sandbox.</summary>
public sealed record Artifact
{
    /// <summary>Its id.</summary>
    public required string Id { get; init; }

    /// <summary>The sandbox that it came from.</summary>
    public required string SandboxId { get; init; }

    /// <summary>Its organization.</summary>
    public required string OrgId { get; init; }

    /// <summary>Its path there, as it was given.</summary>
    public required string Path { get; init; }

    /// <summary>Its media type.</summary>
    public required string ContentType { get; init; }

    /// <summary>Its labels.</summary>
    public IReadOnlyDictionary<string, string> Metadata { get; init; } = ReadOnlyDictionary<string, string>.Empty;

    /// <summary>When it was uploaded.</summary>
    public required DateTimeOffset CreatedAt { get; init; }

    /// <summary>When it is removed.</summary>
    public DateTimeOffset? ExpiresAt { get; init; }

    /// <summary>Its key in the storage.</summary>
    public required string RemotePath { get; init; }

    /// <summary>Its size in bytes.</summary>
    public required long Size { get; init; }

    /// <summary>Its SHA-256, in hex.</summary>
    public required string Checksum { get; init; }
}

/// <summary>A link to an artifact, which needs no key.</summary>
public sealed record ArtifactUrl(Uri Url, DateTimeOffset ExpiresAt);
