using System.Net;

namespace Emberpod;

/// <summary>A body that is sent with <c>Expect: 100-continue</c>, and at most once.</summary>
/// <remarks>
/// HttpClient loses a refusal that comes while it writes a body, so a large one waits for the server's consent.
/// A caller's handler may resend a request, and what is left of a stream would then pass for all of it.
/// </remarks>
internal sealed class AnnouncedContent(Func<Stream, CancellationToken, Task> write, long? knownLength) : HttpContent
{
    /// <summary>A smaller body is not worth a round trip.</summary>
    public const int LargeBytes = 1 << 20;

    private bool _sent;

    protected override Task SerializeToStreamAsync(Stream stream, TransportContext? context) =>
        SerializeToStreamAsync(stream, context, CancellationToken.None);

    protected override Task SerializeToStreamAsync(
        Stream stream, TransportContext? context, CancellationToken cancellationToken) =>
        Interlocked.Exchange(ref _sent, true)
            ? Task.FromException(new IOException("The body has been sent once already."))
            : write(stream, cancellationToken);

    protected override bool TryComputeLength(out long length)
    {
        length = knownLength ?? 0;
        return knownLength is not null;
    }
}
