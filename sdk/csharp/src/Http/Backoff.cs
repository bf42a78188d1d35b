namespace Emberpod;

/// <summary>Counts one call's failures, and waits between its attempts.</summary>
internal sealed class Backoff(int maxRetries)
{
    private const int MostDoublings = 6;
    private static readonly TimeSpan First = TimeSpan.FromMilliseconds(100);
    private static readonly TimeSpan LongestRetryAfter = TimeSpan.FromMinutes(5);

    private int _retries;

    /// <summary>Waits until the next attempt is due, or throws the failure if there is to be none.</summary>
    public Task PauseOrThrowAsync(EmberpodException failure, CancellationToken cancellationToken)
    {
        cancellationToken.ThrowIfCancellationRequested();
        if (_retries >= maxRetries || failure.RetryAfter > LongestRetryAfter)
        {
            throw failure;
        }

        var step = First * (1 << Math.Min(_retries++, MostDoublings));
        var least = failure.RetryAfter is { } asked && asked > step ? asked : step;
        return Task.Delay(least + (step * Random.Shared.NextDouble() / 2), cancellationToken);
    }

    public void Reset() => _retries = 0;
}
