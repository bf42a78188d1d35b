using System.Security.Cryptography;

namespace Emberpod;

/// <summary>A download that resumes where it is cut, and throws rather than end early.</summary>
internal sealed class DownloadStream : Stream
{
    private readonly Transport _transport;
    private readonly Call _call;
    private readonly Backoff _backoff;
    private readonly string? _etag;
    private readonly IncrementalHash? _hash;
    private HttpResponseMessage _reply;
    private Stream? _body;
    private long _position;
    private bool _disposed;

    private DownloadStream(Transport transport, Call call, Backoff backoff, HttpResponseMessage reply, bool verify)
    {
        (_transport, _call, _backoff, _reply) = (transport, call, backoff, reply);
        _etag = reply.Header("ETag");
        _hash = verify ? IncrementalHash.CreateHash(HashAlgorithmName.SHA256) : null;
    }

    public override bool CanRead => !_disposed;

    public override bool CanSeek => false;

    public override bool CanWrite => false;

    public override long Length => throw new NotSupportedException();

    public override long Position
    {
        get => _position;
        set => throw new NotSupportedException();
    }

    /// <summary>With <c>verify</c>, the ETag is the content's SHA-256, and a resumed download must match it.</summary>
    public static async Task<Stream> OpenAsync(
        Transport transport, Call call, bool verify, CancellationToken cancellationToken)
    {
        var backoff = transport.NewBackoff();
        var reply = await transport.OpenAsync(call, backoff, cancellationToken).ConfigureAwait(false);
        return new DownloadStream(transport, call, backoff, reply, verify);
    }

    /// <summary>Replaces the file only once all of the content has come.</summary>
    public static async Task SaveAsync(Func<Task<Stream>> open, string localPath, CancellationToken cancellationToken)
    {
        var partial = Path.Join(Path.GetDirectoryName(Path.GetFullPath(localPath)), $".emberpod-{Guid.NewGuid()}");
        using var content = await open().ConfigureAwait(false);
        var file = File.Create(partial);
        try
        {
            await using (file.ConfigureAwait(false))
            {
                await content.CopyToAsync(file, cancellationToken).ConfigureAwait(false);
            }

            File.Move(partial, localPath, overwrite: true);
        }
        finally
        {
            File.Delete(partial);
        }
    }

    public override async ValueTask<int> ReadAsync(Memory<byte> buffer, CancellationToken cancellationToken = default)
    {
        while (true)
        {
            ObjectDisposedException.ThrowIf(_disposed, this);
            try
            {
                _body ??= await _reply.Content.ReadAsStreamAsync(cancellationToken).ConfigureAwait(false);
                var count = await _body.ReadAsync(buffer, cancellationToken).ConfigureAwait(false);
                if (count > 0)
                {
                    _position += count;
                    _backoff.Reset();
                    _hash?.AppendData(buffer.Span[..count]);
                }
                else if (!buffer.IsEmpty)
                {
                    Verify();
                }

                return count;
            }
            catch (IOException e)
            {
                await ResumeAsync(_transport.Broken(e), cancellationToken).ConfigureAwait(false);
            }
        }
    }

    public override Task<int> ReadAsync(byte[] buffer, int offset, int count, CancellationToken cancellationToken) =>
        ReadAsync(buffer.AsMemory(offset, count), cancellationToken).AsTask();

    public override int Read(byte[] buffer, int offset, int count) =>
        ReadAsync(buffer, offset, count, CancellationToken.None).GetAwaiter().GetResult();

    public override void Flush()
    {
    }

    public override long Seek(long offset, SeekOrigin origin) => throw new NotSupportedException();

    public override void SetLength(long value) => throw new NotSupportedException();

    public override void Write(byte[] buffer, int offset, int count) => throw new NotSupportedException();

    protected override void Dispose(bool disposing)
    {
        if (disposing)
        {
            _disposed = true;
            _body?.Dispose();
            _reply.Dispose();
            _hash?.Dispose();
        }

        base.Dispose(disposing);
    }

    private async Task ResumeAsync(EmberpodException cut, CancellationToken cancellationToken)
    {
        if (_etag is null)
        {
            throw cut;
        }

        await _backoff.PauseOrThrowAsync(cut, cancellationToken).ConfigureAwait(false);
        if (_position > 0)
        {
            _call.Headers["Range"] = $"bytes={_position}-";
            _call.Headers["If-Range"] = _etag;
        }

        var reply = await _transport.OpenAsync(_call, _backoff, cancellationToken).ConfigureAwait(false);
        if ((reply.Content.Headers.ContentRange?.From ?? 0) != _position)
        {
            reply.Dispose();
            throw new ConflictException("The file changed while it was downloaded.") { Code = "FILE_CHANGED" };
        }

        _reply.Dispose();
        (_reply, _body) = (reply, null);
    }

    // The gateway cuts a damaged artifact short, but checks no range. So a resume is checked here.
    private void Verify()
    {
        if (_hash is not null && _call.Headers.TryGetValue("If-Range", out var etag)
            && !etag.Contains(Convert.ToHexString(_hash.GetCurrentHash()), StringComparison.OrdinalIgnoreCase))
        {
            throw new ServerException("The artifact differs from its checksum.") { Code = "CHECKSUM_MISMATCH" };
        }
    }
}
