using System.Collections.ObjectModel;
using System.Text.Json;
using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>What a cell of code showed, and how it ended.</summary>
public sealed record CellResult
{
    /// <summary>The session that ran it.</summary>
    public required string SessionId { get; init; }

    /// <summary>Its id.</summary>
    public required string ExecutionId { get; init; }

    /// <summary>How it ended.</summary>
    public required CellStatus Status { get; init; }

    /// <summary>Its number in the session.</summary>
    public required int ExecutionCount { get; init; }

    /// <summary>Whether its outputs passed the server's limit.</summary>
    public bool Truncated { get; init; }

    /// <summary>Whether the kernel was replaced, which loses the session's state.</summary>
    public bool Restarted { get; init; }

    /// <summary>How long it ran.</summary>
    [JsonPropertyName("duration_ms"), JsonConverter(typeof(MillisecondsConverter))]
    public required TimeSpan Duration { get; init; }

    /// <summary>What it showed, in order.</summary>
    public IReadOnlyList<CellOutput> Outputs { get; init; } = [];

    /// <summary>The value of its last expression as plain text, if it had one.</summary>
    [JsonIgnore]
    public string? Text =>
        Outputs.FirstOrDefault(output => output.OutputType == "execute_result") is { } result
        && result.Data.TryGetValue("text/plain", out var text)
            ? text.ToString()
            : null;
}

/// <summary>How a cell of code ended.</summary>
[JsonConverter(typeof(EnumConverter<CellStatus>))]
public enum CellStatus
{
    /// <summary>A value that is newer than this library.</summary>
    Unknown,

    /// <summary>It ran to its end.</summary>
    Ok,

    /// <summary>It raised, or was interrupted.</summary>
    Error,

    /// <summary>Its timeout interrupted it.</summary>
    TimedOut,
}

/// <summary>One output of a cell, as in a notebook file. Its type says which properties are filled.</summary>
public sealed record CellOutput
{
    /// <summary><c>stream</c>, <c>execute_result</c>, <c>display_data</c> or <c>error</c>.</summary>
    public required string OutputType { get; init; }

    /// <summary>Of a stream, <c>stdout</c> or <c>stderr</c>.</summary>
    public string? Name { get; init; }

    /// <summary>What was written to a stream.</summary>
    public string? Text { get; init; }

    /// <summary>A result or a display by media type, with images in base64.</summary>
    public IReadOnlyDictionary<string, JsonElement> Data { get; init; } = ReadOnlyDictionary<string, JsonElement>.Empty;

    /// <summary>What the kernel says about that data.</summary>
    public IReadOnlyDictionary<string, JsonElement> Metadata { get; init; } =
        ReadOnlyDictionary<string, JsonElement>.Empty;

    /// <summary>Of a result, its cell's number.</summary>
    public int? ExecutionCount { get; init; }

    /// <summary>The class of an error.</summary>
    [JsonPropertyName("ename")]
    public string? ErrorName { get; init; }

    /// <summary>The message of an error.</summary>
    [JsonPropertyName("evalue")]
    public string? ErrorValue { get; init; }

    /// <summary>The lines of an error's traceback.</summary>
    public IReadOnlyList<string> Traceback { get; init; } = [];
}
