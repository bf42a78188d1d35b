using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>What a checkpoint holds.</summary>
public sealed record CheckpointOptions
{
    /// <summary>A note about it.</summary>
    public string? Description { get; init; }

    /// <summary>Its labels.</summary>
    public IReadOnlyDictionary<string, string>? Metadata { get; init; }

    /// <summary>Saves only these paths.</summary>
    public IReadOnlyList<string>? IncludePaths { get; init; }

    /// <summary>Leaves out what these patterns match.</summary>
    public IReadOnlyList<string>? ExcludePaths { get; init; }

    /// <summary>Whether the sandbox's variables are saved too.</summary>
    public bool? IncludeEnv { get; init; }
}

/// <summary>How a checkpoint is restored.</summary>
public sealed record RestoreOptions
{
    /// <summary>Also deletes what the checkpoint does not hold.</summary>
    public bool? Exact { get; init; }

    /// <summary>Whether existing files are replaced, as they are by default.</summary>
    public bool? Overwrite { get; init; }

    /// <summary>Whether files are restored, as they are by default.</summary>
    public bool? RestoreFiles { get; init; }

    /// <summary>Whether the checkpoint's variables are restored.</summary>
    public bool? RestoreEnv { get; init; }
}

/// <summary>Which checkpoints to list.</summary>
public sealed record CheckpointQuery
{
    /// <summary>Keeps those of this sandbox.</summary>
    public string? SandboxId { get; init; }

    /// <summary>How many to fetch with each request.</summary>
    [JsonPropertyName("limit")]
    public int? PageSize { get; init; }
}
