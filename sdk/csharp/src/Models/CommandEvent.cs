using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>What a command's stream yields: any amount of output, and then one <see cref="Exited"/>.</summary>
public abstract record CommandEvent
{
    private CommandEvent()
    {
    }

    /// <summary>Text from the standard output. No character is split between two events.</summary>
    public sealed record Stdout(string Data) : CommandEvent;

    /// <summary>Text from the standard error. No character is split between two events.</summary>
    public sealed record Stderr(string Data) : CommandEvent;

    /// <summary>The command has ended, with this exit code.</summary>
    public sealed record Exited(int Code, Outcome Outcome) : CommandEvent
    {
        /// <summary>How long it ran.</summary>
        [JsonPropertyName("duration_ms"), JsonConverter(typeof(MillisecondsConverter))]
        public TimeSpan Duration { get; init; }

        /// <summary>Whether the server cut its output.</summary>
        public bool Truncated { get; init; }
    }
}
