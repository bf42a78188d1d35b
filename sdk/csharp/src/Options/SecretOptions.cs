using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>Who gets a secret. In an update, what is null stays as it is, and an empty list clears.</summary>
public sealed record SecretOptions
{
    /// <summary>Which sandboxes get it. The default is every new one.</summary>
    public SecretScope? Scope { get; init; }

    /// <summary>Binds it, so that sandboxes see a placeholder and only these hosts get the value.</summary>
    public IReadOnlyList<string>? Hosts { get; init; }

    /// <summary>Limits it to sandboxes that match one of these.</summary>
    public IReadOnlyList<string>? AllowedSandboxPatterns { get; init; }

    /// <summary>From when no sandbox gets it.</summary>
    [JsonIgnore]
    public DateTimeOffset? ExpiresAt { get; init; }

    /// <summary>In an update without <see cref="ExpiresAt"/>, clears the time of expiry.</summary>
    [JsonIgnore]
    public bool NeverExpires { get; init; }
}
