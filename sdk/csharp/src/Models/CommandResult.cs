using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>What a command printed, and how it ended.</summary>
public sealed record CommandResult
{
    /// <summary>Its id, for use with <see cref="Processes"/>.</summary>
    public required string ExecutionId { get; init; }

    /// <summary>Its exit code.</summary>
    public required int ExitCode { get; init; }

    /// <summary>How it ended.</summary>
    public required Outcome Outcome { get; init; }

    /// <summary>How long it ran.</summary>
    [JsonPropertyName("duration_ms"), JsonConverter(typeof(MillisecondsConverter))]
    public required TimeSpan Duration { get; init; }

    /// <summary>Its standard output.</summary>
    public required string Stdout { get; init; }

    /// <summary>Its standard error.</summary>
    public required string Stderr { get; init; }

    /// <summary>Whether the output passed the server's limit, which a stream does not have.</summary>
    public bool Truncated { get; init; }
}

/// <summary>How a command ended.</summary>
[JsonConverter(typeof(EnumConverter<Outcome>))]
public enum Outcome
{
    /// <summary>The server could not tell, or gave a value that is newer than this library.</summary>
    Unknown,

    /// <summary>By itself, with any exit code.</summary>
    Exited,

    /// <summary>By a signal. The exit code is 128 plus its number.</summary>
    Signaled,

    /// <summary>At its timeout, with the exit code 124.</summary>
    TimedOut,

    /// <summary>By <see cref="Processes.KillAsync"/>.</summary>
    Killed,

    /// <summary>Killed for want of memory.</summary>
    OutOfMemory,
}
