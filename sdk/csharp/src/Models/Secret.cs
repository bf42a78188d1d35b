using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>A secret, without its value.</summary>
public sealed record Secret
{
    /// <summary>Its id.</summary>
    public required string Id { get; init; }

    /// <summary>The name of its variable.</summary>
    public required string Name { get; init; }

    /// <summary>Which sandboxes get it.</summary>
    public required SecretScope Scope { get; init; }

    /// <summary>The hosts that it is bound to.</summary>
    public IReadOnlyList<string> Hosts { get; init; } = [];

    /// <summary>What sandboxes see in place of a bound value.</summary>
    public string? Placeholder { get; init; }

    /// <summary>A sandbox must match one of these, if there are any.</summary>
    public IReadOnlyList<string> AllowedSandboxPatterns { get; init; } = [];

    /// <summary>From when no sandbox gets it.</summary>
    public DateTimeOffset? ExpiresAt { get; init; }

    /// <summary>When it was stored.</summary>
    public required DateTimeOffset CreatedAt { get; init; }

    /// <summary>When it last changed.</summary>
    public required DateTimeOffset UpdatedAt { get; init; }
}

/// <summary>Which sandboxes get a secret.</summary>
[JsonConverter(typeof(EnumConverter<SecretScope>))]
public enum SecretScope
{
    /// <summary>A value that is newer than this library.</summary>
    Unknown,

    /// <summary>Every new one.</summary>
    Sandbox,

    /// <summary>Only those that it is injected into.</summary>
    Manual,
}
