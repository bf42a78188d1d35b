using System.Text.Json;
using System.Text.Json.Serialization;

namespace Emberpod;

/// <summary>
/// Reads a value that is newer than this library as the member 0, which is <c>Unknown</c> in replies.
/// </summary>
internal sealed class EnumConverter<T> : JsonConverter<T>
    where T : struct, Enum
{
    private static readonly Dictionary<string, T> Members = Enum.GetValues<T>().ToDictionary(NameOf);

    public override T Read(ref Utf8JsonReader reader, Type typeToConvert, JsonSerializerOptions options) =>
        Members.GetValueOrDefault(reader.GetString() ?? "");

    public override void Write(Utf8JsonWriter writer, T value, JsonSerializerOptions options) =>
        writer.WriteStringValue(NameOf(value));

    private static string NameOf(T member) => JsonNamingPolicy.SnakeCaseLower.ConvertName(member.ToString());
}

/// <summary>Writes whole units, rounded up so that a short time does not become none.</summary>
internal abstract class TimeSpanConverter(TimeSpan unit) : JsonConverter<TimeSpan>
{
    public override TimeSpan Read(ref Utf8JsonReader reader, Type typeToConvert, JsonSerializerOptions options) =>
        unit * reader.GetDouble();

    public override void Write(Utf8JsonWriter writer, TimeSpan value, JsonSerializerOptions options) =>
        writer.WriteNumberValue((long)Math.Ceiling(value / unit));
}

internal sealed class SecondsConverter() : TimeSpanConverter(TimeSpan.FromSeconds(1))
{
    public static long? ToSeconds(TimeSpan? time) => time is { } given ? (long)Math.Ceiling(given.TotalSeconds) : null;
}

internal sealed class MillisecondsConverter() : TimeSpanConverter(TimeSpan.FromMilliseconds(1));

internal sealed class FractionalMillisecondsConverter() : TimeSpanConverter(TimeSpan.FromMilliseconds(1))
{
    public override void Write(Utf8JsonWriter writer, TimeSpan value, JsonSerializerOptions options) =>
        writer.WriteNumberValue(value.TotalMilliseconds);
}
