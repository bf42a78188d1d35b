namespace Emberpod;

/// <summary>The organization's checkpoints. <see cref="Sandbox.CheckpointAsync"/> makes one.</summary>
public sealed class Checkpoints
{
    private readonly Transport _transport;

    internal Checkpoints(Transport transport) => _transport = transport;

    /// <summary>Lists those that match.</summary>
    public IAsyncEnumerable<Checkpoint> ListAsync(
        CheckpointQuery? query = null, CancellationToken cancellationToken = default) =>
        _transport.ListAsync<Checkpoint>("/checkpoints", query, "checkpoints", each => each.Id, cancellationToken);

    /// <summary>Finds a checkpoint.</summary>
    public Task<Checkpoint> GetAsync(string id, CancellationToken cancellationToken = default) =>
        _transport.SendAsync<Checkpoint>(Call.Get($"/checkpoints/{Call.Segment(id)}"), cancellationToken);

    /// <summary>Deletes a checkpoint.</summary>
    public Task DeleteAsync(string id, CancellationToken cancellationToken = default) =>
        _transport.SendAsync(Call.Delete($"/checkpoints/{Call.Segment(id)}"), cancellationToken);
}
