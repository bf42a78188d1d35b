using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>A process, as the server described it at one moment.</summary>
public sealed record ProcessInfo
{
    /// <summary>Its id.</summary>
    public required string ProcessId { get; init; }

    /// <summary>The name that it was given.</summary>
    public string? Name { get; init; }

    /// <summary>Its restart policy, which is <c>never</c>.</summary>
    public required string Restart { get; init; }

    /// <summary>Its program and arguments.</summary>
    public IReadOnlyList<string> Command { get; init; } = [];

    /// <summary>Whether only the first 4 KiB of those are shown.</summary>
    public bool CommandTruncated { get; init; }

    /// <summary>Its directory.</summary>
    public string? WorkingDir { get; init; }

    /// <summary>Whether it was started in the background.</summary>
    public bool Background { get; init; }

    /// <summary>Its number inside the sandbox.</summary>
    public required int Pid { get; init; }

    /// <summary>Whether it runs.</summary>
    public required ProcessStatus Status { get; init; }

    /// <summary>How it ended.</summary>
    public Outcome? Outcome { get; init; }

    /// <summary>Null while it runs.</summary>
    public int? ExitCode { get; init; }

    /// <summary>Why it ran out of memory, or was lost.</summary>
    public string? LastError { get; init; }

    /// <summary>Whether more output may come.</summary>
    public bool LogOpen { get; init; }

    /// <summary>When it started.</summary>
    public required DateTimeOffset StartedAt { get; init; }

    /// <summary>When it ended.</summary>
    public DateTimeOffset? EndedAt { get; init; }

    /// <summary>How long it has run.</summary>
    [JsonPropertyName("duration_ms"), JsonConverter(typeof(MillisecondsConverter))]
    public required TimeSpan Duration { get; init; }

    /// <summary>How much it has written.</summary>
    public required ProcessLogSize Log { get; init; }

    /// <summary>The state of its input.</summary>
    public required ProcessStdin Stdin { get; init; }

    /// <summary>Its terminal, if it has one.</summary>
    public TerminalSize? Pty { get; init; }

    /// <summary>In the reply to a write of input, how much that added.</summary>
    public long? BytesWritten { get; init; }
}

/// <summary>Whether a process runs, and if not, why.</summary>
[JsonConverter(typeof(EnumConverter<ProcessStatus>))]
public enum ProcessStatus
{
    /// <summary>A value that is newer than this library.</summary>
    Unknown,

    /// <summary>It has not ended.</summary>
    Running,

    /// <summary>It ended by itself.</summary>
    Exited,

    /// <summary>A signal ended it.</summary>
    Killed,

    /// <summary>Its timeout ended it.</summary>
    TimedOut,

    /// <summary>Its end was not seen.</summary>
    Lost,
}

/// <summary>How much a process has written.</summary>
public sealed record ProcessLogSize(long StdoutBytes, long StderrBytes);

/// <summary>Whether a process takes input, and how much it has taken.</summary>
public sealed record ProcessStdin(bool Open, long Bytes);

/// <summary>The size of a terminal, in characters.</summary>
public sealed record TerminalSize(int Cols, int Rows);
