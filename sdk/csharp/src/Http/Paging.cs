using System.Runtime.CompilerServices;

namespace Emberpod;

/// <summary>Turns pages into one lazy sequence.</summary>
internal static class Paging
{
    /// <summary>
    /// Skips and repeats nothing if items are added or removed meanwhile, as by the caller's own loop.
    /// </summary>
    public static async IAsyncEnumerable<T> ListAsync<T>(
        this Transport transport,
        string path,
        object? query,
        string itemsField,
        Func<T, string> idOf,
        [EnumeratorCancellation] CancellationToken cancellationToken)
    {
        var seen = new HashSet<string>();
        long offset = 0, total = 0;
        for (var more = true; more;)
        {
            var call = Call.Get(path).Query(query).Query("offset", offset > 0 ? offset : null);
            var page = await transport.SendAsync(call, cancellationToken).ConfigureAwait(false);
            var pagination = page.Field("pagination").As<Pagination>();
            var removed = total - pagination.Total;
            total = pagination.Total;
            if (removed > 0 && offset > 0)
            {
                // Later items have moved up, into pages that were read already.
                offset = Math.Max(0, offset - removed);
                continue;
            }

            var items = page.Field(itemsField).As<List<T>>();
            foreach (var item in items.Where(item => seen.Add(idOf(item))))
            {
                yield return item;
            }

            offset += items.Count;
            more = pagination.HasMore && items.Count > 0;
        }
    }

    private sealed record Pagination(long Total, bool HasMore);
}
