using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>A REPL session, as the server described it at one moment.</summary>
public sealed record ReplSessionInfo
{
    /// <summary>Its id.</summary>
    public required string Id { get; init; }

    /// <summary>Its language.</summary>
    public required string Language { get; init; }

    /// <summary>The name of its kernelspec.</summary>
    public required string Kernel { get; init; }

    /// <summary><c>starting</c>, <c>idle</c>, <c>busy</c> or <c>dead</c>.</summary>
    public required string Status { get; init; }

    /// <summary>The directory that it started in.</summary>
    [JsonPropertyName("cwd")]
    public required string WorkingDir { get; init; }

    /// <summary>Whether it is its language's default session.</summary>
    [JsonPropertyName("default")]
    public bool IsDefault { get; init; }

    /// <summary>Whether its kernel was started beforehand.</summary>
    public bool Warm { get; init; }

    /// <summary>How many cells it has run.</summary>
    public required int ExecutionCount { get; init; }

    /// <summary>When it started.</summary>
    public required DateTimeOffset CreatedAt { get; init; }
}
