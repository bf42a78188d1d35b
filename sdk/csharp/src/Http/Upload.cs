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

    /// <summary>States a large stream's length, so that the server can refuse too large a one before it is sent.</summary>
    public HttpContent ToContent()
    {
        // Only a large one's, because special files have a length that is not their content's.
        long? length = source.CanSeek && source.Length - source.Position is >= AnnouncedContent.LargeBytes and var left
            ? left
            : null;
        return new AnnouncedContent(
            (connection, token) => CopyToAsync(connection, length ?? long.MaxValue, token), length);
    }

    private async Task CopyToAsync(Stream connection, long left, CancellationToken cancellationToken)
    {
        Started = true;
        var buffer = new byte[BufferSize];
        while (left > 0)
        {
            var count = await ReadAsync(buffer.AsMemory(0, (int)Math.Min(BufferSize, left)), cancellationToken)
                .ConfigureAwait(false);
            if (count == 0)
            {
                return;
            }

            left -= count;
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
}
