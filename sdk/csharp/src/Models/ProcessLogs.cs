using System.Text;
using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>A range of a process's output.</summary>
public sealed record ProcessLogs
{
    /// <summary>The process.</summary>
    public required string ProcessId { get; init; }

    /// <summary>Which output it is.</summary>
    public required OutputChannel Stream { get; init; }

    /// <summary>Whether the process runs.</summary>
    public required ProcessStatus Status { get; init; }

    /// <summary>The bytes.</summary>
    public required ReadOnlyMemory<byte> Data { get; init; }

    /// <summary>Where they start.</summary>
    public required long Offset { get; init; }

    /// <summary>Where the next range starts.</summary>
    public required long NextOffset { get; init; }

    /// <summary>How much has been written.</summary>
    public required long EndOffset { get; init; }

    /// <summary>Whether more output may come.</summary>
    public bool LogOpen { get; init; }

    /// <summary>Whether this range reaches the end of what has been written.</summary>
    public bool Eof { get; init; }

    /// <summary>Whether the log no longer holds the offset that was asked for.</summary>
    public bool Truncated { get; init; }

    /// <summary>The bytes as UTF-8 text.</summary>
    [JsonIgnore]
    public string Text => Encoding.UTF8.GetString(Data.Span);
}

/// <summary>One of a process's two outputs.</summary>
[JsonConverter(typeof(EnumConverter<OutputChannel>))]
public enum OutputChannel
{
    /// <summary>The standard output.</summary>
    Stdout,

    /// <summary>The standard error.</summary>
    Stderr,
}
