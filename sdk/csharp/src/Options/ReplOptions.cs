using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>How to run a cell of code.</summary>
public sealed record CellOptions
{
    /// <summary>The language, by default Python. A session has its own, and ignores this.</summary>
    public string? Language { get; init; }

    /// <summary>Interrupts the cell after this long. The default is 10 minutes.</summary>
    [JsonConverter(typeof(MillisecondsConverter))]
    public TimeSpan? Timeout { get; init; }

    /// <summary>Variables for this cell alone.</summary>
    public IReadOnlyDictionary<string, string>? Env { get; init; }
}

/// <summary>How to start a REPL session.</summary>
public sealed record ReplSessionOptions
{
    /// <summary>The language. The default is Python.</summary>
    public string? Language { get; init; }

    /// <summary>The directory. The default is <c>/workspace</c>.</summary>
    [JsonPropertyName("cwd")]
    public string? WorkingDir { get; init; }

    /// <summary>Variables, which win over the sandbox's.</summary>
    public IReadOnlyDictionary<string, string>? Env { get; init; }
}
