using System.Collections.ObjectModel;

namespace Emberpod;

/// <summary>A saved copy of a sandbox's files.</summary>
public sealed record Checkpoint
{
    /// <summary>Its id.</summary>
    public required string Id { get; init; }

    /// <summary>The sandbox that it came from.</summary>
    public required string SandboxId { get; init; }

    /// <summary>Its organization.</summary>
    public required string OrgId { get; init; }

    /// <summary>The name that it was given.</summary>
    public required string Name { get; init; }

    /// <summary>A note about it.</summary>
    public string? Description { get; init; }

    /// <summary>Its labels.</summary>
    public IReadOnlyDictionary<string, string> Metadata { get; init; } = ReadOnlyDictionary<string, string>.Empty;

    /// <summary>When it was saved.</summary>
    public required DateTimeOffset CreatedAt { get; init; }

    /// <summary>The files' bytes.</summary>
    public required long Size { get; init; }

    /// <summary>Its entries, other than directories.</summary>
    public required long FileCount { get; init; }

    /// <summary>What it added to storage.</summary>
    public required long StoredBytes { get; init; }

    /// <summary>The SHA-256 of its manifest.</summary>
    public required string Checksum { get; init; }

    /// <summary>Whether it holds variables.</summary>
    public bool IncludeEnv { get; init; }

    /// <summary>What was saved.</summary>
    public IReadOnlyList<string> IncludePaths { get; init; } = [];

    /// <summary>What was left out.</summary>
    public IReadOnlyList<string> ExcludePaths { get; init; } = [];

    /// <summary>How many paths could not be saved.</summary>
    public required long SkippedCount { get; init; }

    /// <summary>The first 100 of those.</summary>
    public IReadOnlyList<SkippedPath> Skipped { get; init; } = [];

    /// <summary>How many files changed while they were saved.</summary>
    public required long ChangedCount { get; init; }

    /// <summary>The first 100 of those.</summary>
    public IReadOnlyList<ChangedPath> Changed { get; init; } = [];
}

/// <summary>A path that was not saved, and why.</summary>
public sealed record SkippedPath(string Path, string Reason);

/// <summary>A file that changed while it was saved.</summary>
public sealed record ChangedPath(string Path);

/// <summary>Which checkpoint was restored, and whether variables came with it.</summary>
public sealed record RestoreResult(string CheckpointId, bool EnvRestored);
