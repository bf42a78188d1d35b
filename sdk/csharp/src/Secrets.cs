using System.Text.Json.Nodes;

namespace Emberpod;

/// <summary>The organization's secrets, which sandboxes get as variables. No call returns a value.</summary>
public sealed class Secrets
{
    private readonly Transport _transport;

    internal Secrets(Transport transport) => _transport = transport;

    /// <summary>Stores a secret.</summary>
    public Task<Secret> CreateAsync(
        string name, string value, SecretOptions? options = null, CancellationToken cancellationToken = default)
    {
        var body = Fields(value, options).With("name", name);
        return _transport.SendAsync<Secret>(Call.Post("/secrets").Body(body), cancellationToken);
    }

    /// <summary>Gives a secret a new value, and changes the options that are set.</summary>
    public Task<Secret> UpdateAsync(
        string name, string value, SecretOptions? options = null, CancellationToken cancellationToken = default)
    {
        var body = Fields(value, options);
        if (options is { NeverExpires: true, ExpiresAt: null })
        {
            body["expires_at"] = "";
        }

        var call = Call.Put($"/secrets/{Call.Segment(name)}").Body(body);
        return _transport.SendAsync<Secret>(call, cancellationToken);
    }

    /// <summary>Lists them by name.</summary>
    public IAsyncEnumerable<Secret> ListAsync(int? pageSize = null, CancellationToken cancellationToken = default) =>
        _transport.ListAsync<Secret>("/secrets", new { Limit = pageSize }, "secrets", each => each.Id, cancellationToken);

    /// <summary>Deletes a secret. Running sandboxes keep their variable.</summary>
    public Task DeleteAsync(string name, CancellationToken cancellationToken = default) =>
        _transport.SendAsync(Call.Delete($"/secrets/{Call.Segment(name)}"), cancellationToken);

    private static JsonObject Fields(string value, SecretOptions? options)
    {
        var fields = Json.Fields(options).With("value", value);
        return options?.ExpiresAt is { } time ? fields.With("expires_at", time.UtcDateTime) : fields;
    }
}
