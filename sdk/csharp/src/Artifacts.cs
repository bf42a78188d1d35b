namespace Emberpod;

/// <summary>The organization's artifacts. <see cref="Sandbox.UploadArtifactAsync"/> makes one.</summary>
public sealed class Artifacts
{
    private readonly Transport _transport;

    internal Artifacts(Transport transport) => _transport = transport;

    /// <summary>Lists those that match, newest first.</summary>
    public IAsyncEnumerable<Artifact> ListAsync(
        ArtifactQuery? query = null, CancellationToken cancellationToken = default) =>
        _transport.ListAsync<Artifact>("/artifacts", query, "artifacts", each => each.Id, cancellationToken);

    /// <summary>Finds an artifact.</summary>
    public Task<Artifact> GetAsync(string id, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<Artifact>(Call.Get(PathOf(id)), cancellationToken);

    /// <summary>
    /// Opens an artifact. A transfer that is cut resumes; if it cannot, a read throws an
    /// <see cref="EmberpodException"/>. The caller disposes of the stream.
    /// </summary>
    public Task<Stream> DownloadAsync(string id, CancellationToken cancellationToken = default) =>
        DownloadStream.OpenAsync(_transport, Call.Get($"{PathOf(id)}/download"), verify: true, cancellationToken);

    /// <summary>Saves an artifact locally. The local file is replaced only once all of it has come.</summary>
    public Task DownloadToFileAsync(string id, string localPath, CancellationToken cancellationToken = default) =>
        DownloadStream.SaveAsync(() => DownloadAsync(id, cancellationToken), localPath, cancellationToken);

    /// <summary>Makes a link that needs no key, and works for this long: from an hour, the default, to a day.</summary>
    public Task<ArtifactUrl> GetUrlAsync(
        string id, TimeSpan? expiresIn = null, CancellationToken cancellationToken = default)
    {
        var call = Call.Get($"{PathOf(id)}/url").Query("expires_in", SecondsConverter.ToSeconds(expiresIn));
        return _transport.SendAsync<ArtifactUrl>(call, cancellationToken);
    }

    /// <summary>Deletes an artifact, which also ends its links.</summary>
    public Task DeleteAsync(string id, CancellationToken cancellationToken = default) =>
        _transport.SendAsync(Call.Delete(PathOf(id)), cancellationToken);

    private static string PathOf(string id) => $"/artifacts/{Call.Segment(id)}";
}
