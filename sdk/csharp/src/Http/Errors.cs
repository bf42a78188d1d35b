using System.Net;
using System.Text;
using System.Text.Json;

namespace Emberpod;

/// <summary>Turns what the server said into its exception.</summary>
internal static class Errors
{
    private const int LongestExcerpt = 200;

    public static EmberpodException FromReply(HttpResponseMessage reply, string body)
    {
        var excerpt = body[..Math.Min(body.Length, LongestExcerpt)].ReplaceLineEndings(" ");
        var failure = FromJson(
            (int)reply.StatusCode,
            Json.Parse(Encoding.UTF8.GetBytes(body)).Field("error"),
            $"Unexpected reply, HTTP {(int)reply.StatusCode}. {excerpt}".Trim());
        failure.RequestId ??= reply.Header("X-Request-Id");
        failure.RetryAfter = reply.Headers.RetryAfter?.Delta ?? reply.Headers.RetryAfter?.Date - DateTimeOffset.UtcNow;
        return failure;
    }

    /// <summary>An event has no status, so it gets the one that a reply with its code has.</summary>
    public static EmberpodException FromEvent(JsonElement error)
    {
        int? status = error.Text("code") switch
        {
            "VALIDATION_ERROR" => 400,
            "UNAUTHORIZED" or "AUTH_INVALID_API_KEY" => 401,
            "FORBIDDEN" or "ORGANIZATION_SUSPENDED" => 403,
            { } code when code.EndsWith("_NOT_FOUND", StringComparison.Ordinal) => 404,
            "SANDBOX_NOT_RUNNING" or "IDEMPOTENCY_KEY_REUSED" => 409,
            "OUTPUT_DROPPED" => 410,
            "INTERNAL_ERROR" => 500,
            "SANDBOX_UNREACHABLE" or "SERVICE_UNAVAILABLE" => 503,
            _ => null,
        };
        return FromJson(status, error, "The stream failed.");
    }

    public static EmberpodException FromJson(int? status, JsonElement error, string fallback)
    {
        var message = error.Text("message") ?? fallback;
        var failure = status switch
        {
            400 or 413 => new ValidationException(message),
            401 => new AuthenticationException(message),
            403 => new PermissionException(message),
            404 => new NotFoundException(message),
            409 => new ConflictException(message),
            429 => new RateLimitException(message),
            >= 500 => new ServerException(message),
            _ => new EmberpodException(message),
        };
        failure.StatusCode = (HttpStatusCode?)status;
        failure.Code = error.Text("code");
        failure.RequestId = error.Text("request_id");
        if (error.Field("details") is { ValueKind: JsonValueKind.Object } details)
        {
            failure.Details = details.As<Dictionary<string, JsonElement>>();
        }

        return failure;
    }

    public static string? Header(this HttpResponseMessage reply, string name) =>
        reply.Headers.TryGetValues(name, out var values) ? values.First() : null;
}
