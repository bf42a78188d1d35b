using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>A file, a directory or a link in a sandbox.</summary>
public sealed record FileEntry
{
    /// <summary>The last part of its path.</summary>
    public required string Name { get; init; }

    /// <summary>Its absolute path.</summary>
    public required string Path { get; init; }

    /// <summary><c>file</c> or <c>directory</c>, for a link by its target.</summary>
    public required string Type { get; init; }

    /// <summary><c>file</c>, <c>directory</c>, <c>symlink</c>, <c>fifo</c>, <c>socket</c> or <c>device</c>.</summary>
    public required string Kind { get; init; }

    /// <summary>Where a link points.</summary>
    public string? LinkTarget { get; init; }

    /// <summary>Its size in bytes.</summary>
    public required long Size { get; init; }

    /// <summary>Its owner.</summary>
    public required long Uid { get; init; }

    /// <summary>Its group.</summary>
    public required long Gid { get; init; }

    /// <summary>Its permissions in octal, such as <c>0644</c>.</summary>
    public required string Mode { get; init; }

    /// <summary>When its content last changed.</summary>
    public required DateTimeOffset ModifiedAt { get; init; }

    /// <summary>Whether it is a directory that the listing could not enter.</summary>
    public bool Skipped { get; init; }

    /// <summary>Whether it is a directory, or a link to one.</summary>
    [JsonIgnore]
    public bool IsDirectory => Type == "directory";
}

/// <summary>A file that has been written: its absolute path, and its size in bytes.</summary>
public sealed record WrittenFile(string Path, long Size);
