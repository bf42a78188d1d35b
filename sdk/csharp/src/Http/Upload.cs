using System.Net;
using System.Runtime.ExceptionServices;

namespace Emberpod;

/// <summary>Watches a caller's stream while it is sent, and leaves disposing of it to the caller.</summary>
internal sealed class Upload(Stream source)
{
    private const int BufferSize = 128 * 1024;

    /// <summary>Whether the stream has been read, and so can no longer be sent whole.</summary>
    public bool Started { get; private set; }

    /// <summary>The stream's own failure, which is not the connection's.</summary>
    public ExceptionDispatchInfo? Failure { get; private set; }

    public HttpContent ToContent() => new Content(this);

    private async Task CopyToAsync(Stream connection, CancellationToken cancellationToken)
    {
        Started = true;
        var buffer = new byte[BufferSize];
        while (await ReadAsync(buffer, cancellationToken).ConfigureAwait(false) is > 0 and var count)
        {
            await connection.WriteAsync(buffer.AsMemory(0, count), cancellationToken).ConfigureAwait(false);
            await connection.FlushAsync(cancellationToken).ConfigureAwait(false);
        }
    }

    private async ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken cancellationToken)
    {
        try
        {
            return await source.ReadAsync(buffer, cancellationToken).ConfigureAwait(false);
        }
        catch (Exception e) when (e is not OperationCanceledException)
        {
            Failure = ExceptionDispatchInfo.Capture(e);
            throw;
        }
    }

    private sealed class Content(Upload upload) : HttpContent
    {
        protected override Task SerializeToStreamAsync(Stream stream, TransportContext? context) =>
            upload.CopyToAsync(stream, CancellationToken.None);

        protected override Task SerializeToStreamAsync(
            Stream stream, TransportContext? context, CancellationToken cancellationToken) =>
            upload.CopyToAsync(stream, cancellationToken);

        protected override bool TryComputeLength(out long length)
        {
            length = 0;
            return false;
        }
    }
}
