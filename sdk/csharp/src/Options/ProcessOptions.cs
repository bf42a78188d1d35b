using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>How to run a command.</summary>
public sealed record RunOptions
{
    /// <summary>The directory. The default is <c>/workspace</c>.</summary>
    public string? WorkingDir { get; init; }

    /// <summary>Variables, which win over the sandbox's.</summary>
    public IReadOnlyDictionary<string, string>? Env { get; init; }

    /// <summary>Kills the command after this long. The default is 10 minutes.</summary>
    [JsonConverter(typeof(MillisecondsConverter))]
    public TimeSpan? Timeout { get; init; }

    /// <summary>Its input, as text.</summary>
    public string? Stdin { get; init; }

    /// <summary>Its input, as bytes.</summary>
    [JsonPropertyName("stdin_base64")]
    public byte[]? StdinBytes { get; init; }
}

/// <summary>How to start a process.</summary>
public sealed record ProcessOptions
{
    /// <summary>A name to list it by.</summary>
    public string? Name { get; init; }

    /// <summary>The directory. The default is <c>/workspace</c>.</summary>
    public string? WorkingDir { get; init; }

    /// <summary>Variables, which win over the sandbox's.</summary>
    public IReadOnlyDictionary<string, string>? Env { get; init; }

    /// <summary>Kills the process after this long. By default, nothing does.</summary>
    [JsonPropertyName("timeout_seconds"), JsonConverter(typeof(SecondsConverter))]
    public TimeSpan? Timeout { get; init; }

    /// <summary>Keeps its input open for writing.</summary>
    public bool? StdinOpen { get; init; }

    /// <summary>Runs it on a terminal of this size.</summary>
    public TerminalSize? Pty { get; init; }
}

/// <summary>Which processes to list.</summary>
public sealed record ProcessQuery
{
    /// <summary>Keeps those with this status.</summary>
    public ProcessStatus? Status { get; init; }

    /// <summary>Keeps those with this name.</summary>
    public string? Name { get; init; }

    /// <summary>Keeps only those that were started in the background, or only the others.</summary>
    public bool? Background { get; init; }

    /// <summary>How many to fetch with each request.</summary>
    [JsonPropertyName("limit")]
    public int? PageSize { get; init; }
}

/// <summary>Which range of a process's output to read.</summary>
public sealed record LogQuery
{
    /// <summary>Which output. The default is the standard output.</summary>
    public OutputChannel? Stream { get; init; }

    /// <summary>The byte to start at.</summary>
    public long? Offset { get; init; }

    /// <summary>The most bytes to read. The default is 4 MiB.</summary>
    public int? Limit { get; init; }
}

/// <summary>Where the stream of a process's output begins.</summary>
[JsonConverter(typeof(EnumConverter<StreamFrom>))]
public enum StreamFrom
{
    /// <summary>At its first byte, or with the error <c>OUTPUT_DROPPED</c> if the log has lost that.</summary>
    Start,

    /// <summary>At the oldest output that the log still holds.</summary>
    Oldest,

    /// <summary>After all that has been written so far.</summary>
    Now,
}
