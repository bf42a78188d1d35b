using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>What to create. Whatever is null gets the server's default.</summary>
public sealed record SandboxOptions
{
    /// <summary>The container image.</summary>
    public string? Image { get; init; }

    /// <summary>A template to start from.</summary>
    public string? Template { get; init; }

    /// <summary>A checkpoint whose files it starts with.</summary>
    public string? CheckpointId { get; init; }

    /// <summary>How many CPUs it gets, such as 2 or 0.5.</summary>
    public double? Cpus { get; init; }

    /// <summary>Its memory, such as <c>512Mi</c> or <c>2Gi</c>.</summary>
    public string? Memory { get; init; }

    /// <summary>The size of its disk, such as <c>10Gi</c>.</summary>
    public string? EphemeralStorage { get; init; }

    /// <summary>Its GPUs.</summary>
    public Gpu? Gpu { get; init; }

    /// <summary>The tier of isolation, such as <c>container</c> or <c>gvisor</c>.</summary>
    public string? Isolation { get; init; }

    /// <summary>Directories of the image that it gets writable copies of.</summary>
    public IReadOnlyList<string>? WritablePaths { get; init; }

    /// <summary>Its lifetime. The default is 10 minutes.</summary>
    [JsonPropertyName("timeout_seconds"), JsonConverter(typeof(SecondsConverter))]
    public TimeSpan? Timeout { get; init; }

    /// <summary>Ends it after this long without activity.</summary>
    [JsonPropertyName("idle_timeout_seconds"), JsonConverter(typeof(SecondsConverter))]
    public TimeSpan? IdleTimeout { get; init; }

    /// <summary>What happens when either time runs out.</summary>
    public OnExpiry? OnExpiry { get; init; }

    /// <summary>Variables for every command.</summary>
    public IReadOnlyDictionary<string, string>? Env { get; init; }

    /// <summary>Labels to list it by.</summary>
    public IReadOnlyDictionary<string, string>? Metadata { get; init; }

    /// <summary>Hides it from the organization's other members.</summary>
    [JsonPropertyName("private")]
    public bool? IsPrivate { get; init; }

    /// <summary>Whether to wait for room rather than fail.</summary>
    public bool? Queue { get; init; }

    /// <summary>How long to wait for room.</summary>
    [JsonPropertyName("queue_timeout_seconds"), JsonConverter(typeof(SecondsConverter))]
    public TimeSpan? QueueTimeout { get; init; }

    /// <summary>Any other fields of the request by their names in the API, such as <c>egress</c>.</summary>
    [JsonExtensionData]
    public IDictionary<string, object>? OtherFields { get; init; }
}

/// <summary>How to fork a sandbox.</summary>
public sealed record ForkOptions
{
    /// <summary>How many forks to make, from 1 to 100. The default is 1.</summary>
    public int? Count { get; init; }

    /// <summary>Their lifetime. The default is what the parent was created with.</summary>
    [JsonPropertyName("timeout_seconds"), JsonConverter(typeof(SecondsConverter))]
    public TimeSpan? Timeout { get; init; }

    /// <summary>Their labels, in place of the parent's.</summary>
    public IReadOnlyDictionary<string, string>? Metadata { get; init; }
}

/// <summary>Which sandboxes to list.</summary>
public sealed record SandboxQuery
{
    /// <summary>Keeps those with this status. Paused ones are listed only if asked for.</summary>
    public SandboxStatus? Status { get; init; }

    /// <summary>Keeps those with all of these labels.</summary>
    public IReadOnlyDictionary<string, string>? Metadata { get; init; }

    /// <summary>How many to fetch with each request.</summary>
    [JsonPropertyName("limit")]
    public int? PageSize { get; init; }
}
