using System.Collections.ObjectModel;
using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>A sandbox, as the server described it at one moment.</summary>
public sealed record SandboxInfo
{
    /// <summary>Its id.</summary>
    public required string SandboxId { get; init; }

    /// <summary>Its organization.</summary>
    public required string OrgId { get; init; }

    /// <summary>The session that it belongs to.</summary>
    public required string SessionId { get; init; }

    /// <summary>Where it is in its life.</summary>
    public required SandboxStatus Status { get; init; }

    /// <summary>When it was created.</summary>
    public required DateTimeOffset CreatedAt { get; init; }

    /// <summary>When it ends, or for a paused one, when its files are discarded.</summary>
    public required DateTimeOffset ExpiresAt { get; init; }

    /// <summary>Its CPUs, such as <c>2</c> or <c>500m</c>.</summary>
    public required string Cpus { get; init; }

    /// <summary>Its memory, such as <c>2Gi</c>.</summary>
    public required string Memory { get; init; }

    /// <summary>The size of its disk.</summary>
    public required string EphemeralStorage { get; init; }

    /// <summary>Its tier of isolation.</summary>
    public required string Isolation { get; init; }

    /// <summary>Its container image.</summary>
    public required string Image { get; init; }

    /// <summary>The image's directories that it has writable copies of.</summary>
    public IReadOnlyList<string> WritablePaths { get; init; } = [];

    /// <summary>The GPUs that it was created with.</summary>
    public Gpu? Gpu { get; init; }

    /// <summary>How its resources are reserved.</summary>
    public required string ResourceClass { get; init; }

    /// <summary>Its labels.</summary>
    public IReadOnlyDictionary<string, string> Metadata { get; init; } = ReadOnlyDictionary<string, string>.Empty;

    /// <summary>Whether it is hidden from the organization's other members.</summary>
    [JsonPropertyName("private")]
    public bool IsPrivate { get; init; }

    /// <summary>How long it may go without activity.</summary>
    public int? IdleTimeoutSeconds { get; init; }

    /// <summary>Its address in the cluster.</summary>
    public string? PodIp { get; init; }

    /// <summary>How long it took to start.</summary>
    public StartupMetrics? StartupMetrics { get; init; }

    /// <summary>Null unless it pauses when its time runs out.</summary>
    public OnExpiry? OnExpiry { get; init; }

    /// <summary>Whether its files are being saved for a pause.</summary>
    public bool Pausing { get; init; }

    /// <summary>Why its last pause failed.</summary>
    public PauseError? PauseError { get; init; }

    /// <summary>When it was paused.</summary>
    public DateTimeOffset? PausedAt { get; init; }

    /// <summary>When it was resumed.</summary>
    public DateTimeOffset? ResumedAt { get; init; }

    /// <summary>The template that it started from.</summary>
    public string? Template { get; init; }

    /// <summary>What it may spend.</summary>
    public SandboxBudget? Budget { get; init; }
}

/// <summary>Where a sandbox is in its life. One that has ended is not found at all.</summary>
[JsonConverter(typeof(EnumConverter<SandboxStatus>))]
public enum SandboxStatus
{
    /// <summary>A value that is newer than this library.</summary>
    Unknown,

    /// <summary>It is starting, or being resumed.</summary>
    Creating,

    /// <summary>It takes commands.</summary>
    Running,

    /// <summary>Only its files are kept.</summary>
    Paused,
}

/// <summary>What becomes of a sandbox when its lifetime or its idle timeout runs out.</summary>
[JsonConverter(typeof(EnumConverter<OnExpiry>))]
public enum OnExpiry
{
    /// <summary>It ends.</summary>
    Stop,

    /// <summary>It is paused.</summary>
    Pause,
}

/// <summary>A number of GPUs, of any type if none is given.</summary>
public sealed record Gpu(int Count, string? Type = null);

/// <summary>Why a pause failed.</summary>
public sealed record PauseError(string Code, string Message);

/// <summary>How long a sandbox took to start.</summary>
public sealed record StartupMetrics
{
    /// <summary>Whether the warm pool served it.</summary>
    public bool Warm { get; init; }

    /// <summary>All of the time.</summary>
    [JsonPropertyName("total_ms"), JsonConverter(typeof(FractionalMillisecondsConverter))]
    public required TimeSpan Total { get; init; }

    /// <summary>The time to make its pod.</summary>
    [JsonPropertyName("pod_creation_ms"), JsonConverter(typeof(FractionalMillisecondsConverter))]
    public required TimeSpan PodCreation { get; init; }

    /// <summary>The time until its pod was ready.</summary>
    [JsonPropertyName("pod_ready_ms"), JsonConverter(typeof(FractionalMillisecondsConverter))]
    public required TimeSpan PodReady { get; init; }

    /// <summary>The steps.</summary>
    public IReadOnlyList<StartupPhase> Phases { get; init; } = [];
}

/// <summary>One step of a sandbox's start.</summary>
public sealed record StartupPhase
{
    /// <summary>What was done.</summary>
    public required string Name { get; init; }

    /// <summary>How long it took.</summary>
    [JsonPropertyName("durationMs"), JsonConverter(typeof(FractionalMillisecondsConverter))]
    public required TimeSpan Duration { get; init; }
}

/// <summary>What a sandbox may spend, and whether it has.</summary>
public sealed record SandboxBudget
{
    /// <summary>The most that it may cost.</summary>
    public long? MaxCostCents { get; init; }

    /// <summary>The longest that it may run.</summary>
    public long? MaxRuntimeSeconds { get; init; }

    /// <summary>What happens then.</summary>
    public required string OnExhausted { get; init; }

    /// <summary>When a limit was reached.</summary>
    public DateTimeOffset? ExhaustedAt { get; init; }

    /// <summary>Which limit it was.</summary>
    public string? ExhaustedReason { get; init; }
}
