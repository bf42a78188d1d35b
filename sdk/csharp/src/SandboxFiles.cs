using System.Runtime.CompilerServices;
using System.Text;

namespace Emberpod;

/// <summary>
/// A sandbox's files. A relative path starts at <c>/workspace</c>. Every write is atomic, and makes the directories
/// that it needs. Without a mode, a file keeps the one that it has.
/// </summary>
public sealed class SandboxFiles
{
    private readonly Transport _transport;
    private readonly string _root;

    internal SandboxFiles(Transport transport, string root) => (_transport, _root) = (transport, root);

    /// <summary>Writes text as UTF-8.</summary>
    public Task<WrittenFile> WriteAsync(
        string path, string text, UnixFileMode? mode = null, CancellationToken cancellationToken = default) =>
        WriteAsync(path, Encoding.UTF8.GetBytes(text), mode, cancellationToken);

    /// <summary>Writes bytes.</summary>
    public Task<WrittenFile> WriteAsync(
        string path,
        ReadOnlyMemory<byte> content,
        UnixFileMode? mode = null,
        CancellationToken cancellationToken = default) =>
        _transport.SendAsync<WrittenFile>(Put(path, mode).Content(content), cancellationToken);

    /// <summary>Sends the rest of a stream of any size, which it leaves open.</summary>
    public Task<WrittenFile> UploadAsync(
        string path, Stream source, UnixFileMode? mode = null, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<WrittenFile>(Put(path, mode).Content(source), cancellationToken);

    /// <summary>Reads a whole file into memory.</summary>
    public async Task<byte[]> ReadBytesAsync(string path, CancellationToken cancellationToken = default)
    {
        using var content = await DownloadAsync(path, cancellationToken).ConfigureAwait(false);
        using var copy = new MemoryStream();
        await content.CopyToAsync(copy, cancellationToken).ConfigureAwait(false);
        return copy.ToArray();
    }

    /// <summary>Reads a whole file as UTF-8 text.</summary>
    public async Task<string> ReadTextAsync(string path, CancellationToken cancellationToken = default) =>
        Encoding.UTF8.GetString(await ReadBytesAsync(path, cancellationToken).ConfigureAwait(false));

    /// <summary>
    /// Opens a file of any size. A transfer that is cut resumes; if it cannot, a read throws an
    /// <see cref="EmberpodException"/>. The caller disposes of the stream.
    /// </summary>
    public Task<Stream> DownloadAsync(string path, CancellationToken cancellationToken = default) =>
        DownloadStream.OpenAsync(
            _transport, Call.Get($"{_root}/download").Query("path", path), verify: false, cancellationToken);

    /// <summary>Saves a file locally. The local one is replaced only once all of it has come.</summary>
    public Task DownloadToFileAsync(string path, string localPath, CancellationToken cancellationToken = default) =>
        DownloadStream.SaveAsync(() => DownloadAsync(path, cancellationToken), localPath, cancellationToken);

    /// <summary>Lists what is in a directory, by name, with each directory before what is in it.</summary>
    public async IAsyncEnumerable<FileEntry> ListAsync(
        string path = "/workspace",
        FileQuery? query = null,
        [EnumeratorCancellation] CancellationToken cancellationToken = default)
    {
        string? cursor = null;
        do
        {
            var call = Call.Get($"{_root}/list").Query("path", path).Query(query).Query("cursor", cursor);
            var page = await _transport.SendAsync(call, cancellationToken).ConfigureAwait(false);
            foreach (var entry in page.Field("files").As<List<FileEntry>>())
            {
                yield return entry;
            }

            cursor = page.Field("pagination").Text("next_cursor");
        }
        while (cursor is not null);
    }

    /// <summary>Describes a file, a directory or a link.</summary>
    public Task<FileEntry> StatAsync(string path, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<FileEntry>(Call.Get($"{_root}/stat").Query("path", path), cancellationToken);

    /// <summary>Makes a directory and its parents, unless it is there already.</summary>
    public Task CreateDirectoryAsync(string path, CancellationToken cancellationToken = default) =>
        _transport.SendAsync(Call.Post($"{_root}/mkdir").Body(new { path }), cancellationToken);

    /// <summary>
    /// Gives a file or a directory a new path. Without <paramref name="overwrite"/>, that must be free.
    /// </summary>
    public Task MoveAsync(
        string source, string destination, bool overwrite = true, CancellationToken cancellationToken = default)
    {
        var call = Call.Post($"{_root}/move").Body(new { source, destination, overwrite });
        return _transport.SendAsync(call, cancellationToken);
    }

    /// <summary>
    /// Deletes a file, a link or a directory, which must be empty unless <paramref name="recursive"/>.
    /// </summary>
    public Task DeleteAsync(string path, bool recursive = false, CancellationToken cancellationToken = default) =>
        _transport.SendAsync(Call.Delete(_root).Query(new { path, recursive }), cancellationToken);

    private Call Put(string path, UnixFileMode? mode) =>
        Call.Put($"{_root}/upload")
            .Query("path", path)
            .Query("mode", mode is { } bits ? Convert.ToString((int)bits, 8).PadLeft(4, '0') : null);
}
