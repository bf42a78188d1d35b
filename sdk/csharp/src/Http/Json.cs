using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.Json.Serialization;
using System.Text.Json.Serialization.Metadata;

namespace Emberpod;

/// <summary>The API's JSON conventions.</summary>
internal static class Json
{
    public static JsonSerializerOptions Options { get; } = new()
    {
        PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower,
        DefaultIgnoreCondition = JsonIgnoreCondition.WhenWritingNull,
        TypeInfoResolver = new DefaultJsonTypeInfoResolver(),
    };

    /// <summary>The fields of a request's options, to which more can be added.</summary>
    public static JsonObject Fields(object? options) =>
        JsonSerializer.SerializeToNode(options, Options)?.AsObject() ?? [];

    public static JsonObject With<T>(this JsonObject fields, string name, T value)
    {
        fields[name] = JsonSerializer.SerializeToNode(value, Options);
        return fields;
    }

    /// <summary>Gives the default element for what is not JSON.</summary>
    public static JsonElement Parse(ReadOnlySpan<byte> bytes)
    {
        try
        {
            return JsonElement.Parse(bytes);
        }
        catch (JsonException)
        {
            return default;
        }
    }

    public static T As<T>(this JsonElement element)
    {
        try
        {
            return element.Deserialize<T>(Options) ?? throw new JsonException("The value is null.");
        }
        catch (Exception e) when (e is JsonException or InvalidOperationException)
        {
            throw new EmberpodException($"The reply is not a valid {typeof(T).Name}.", e);
        }
    }

    /// <summary>Gives the default element if there is no such field.</summary>
    public static JsonElement Field(this JsonElement element, string name) =>
        element.ValueKind == JsonValueKind.Object && element.TryGetProperty(name, out var field) ? field : default;

    public static string? Text(this JsonElement element, string name) =>
        element.Field(name) is { ValueKind: JsonValueKind.String } field ? field.GetString() : null;
}
