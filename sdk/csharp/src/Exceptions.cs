using System.Collections.ObjectModel;
using System.Net;
using System.Text.Json;

namespace Emberpod;

/// <summary>A call failed. Subclasses tell the common causes apart; any other status is this class.</summary>
public class EmberpodException(string? message = null, Exception? innerException = null)
    : Exception(message, innerException)
{
    /// <summary>The HTTP status, if there was one.</summary>
    public HttpStatusCode? StatusCode { get; internal set; }

    /// <summary>The API's code, such as <c>FILE_NOT_FOUND</c>, if it gave one.</summary>
    public string? Code { get; internal set; }

    /// <summary>The id under which the server logged the request.</summary>
    public string? RequestId { get; internal set; }

    /// <summary>What else the server said, such as the <c>field</c> at fault.</summary>
    public IReadOnlyDictionary<string, JsonElement> Details { get; internal set; } =
        ReadOnlyDictionary<string, JsonElement>.Empty;

    /// <summary>How long the server asked to be left alone.</summary>
    public TimeSpan? RetryAfter { get; internal set; }
}

/// <summary>The request is invalid or too large: status 400 or 413.</summary>
public sealed class ValidationException(string message) : EmberpodException(message);

/// <summary>The key is wrong, expired or revoked: status 401.</summary>
public sealed class AuthenticationException(string message) : EmberpodException(message);

/// <summary>A scope, a role, a rule or a file's mode forbids it: status 403.</summary>
public sealed class PermissionException(string message) : EmberpodException(message);

/// <summary>It does not exist, or has ended: status 404.</summary>
public sealed class NotFoundException(string message) : EmberpodException(message);

/// <summary>The present state does not allow it: status 409.</summary>
public sealed class ConflictException(string message) : EmberpodException(message);

/// <summary>A limit on requests, sandboxes or the like has been reached: status 429.</summary>
public sealed class RateLimitException(string message) : EmberpodException(message);

/// <summary>The server, or a proxy before it, failed: status 500 or above.</summary>
public sealed class ServerException(string message) : EmberpodException(message);

/// <summary>No whole answer came. The server may or may not have acted on the request.</summary>
public sealed class ConnectionException(string message, Exception? innerException = null)
    : EmberpodException(message, innerException);
