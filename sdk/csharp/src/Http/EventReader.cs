using System.Runtime.CompilerServices;
using System.Text;
using System.Text.Json;

namespace Emberpod;

/// <summary>Reads a command's server-sent events, and resumes where they are cut.</summary>
internal static class EventReader
{
    public static async IAsyncEnumerable<CommandEvent> ReadEventsAsync(
        this Transport transport, Func<Call> newCall, [EnumeratorCancellation] CancellationToken cancellationToken)
    {
        var call = newCall();
        call.Headers["Accept"] = "text/event-stream";
        var backoff = transport.NewBackoff();
        while (true)
        {
            using var reply = await transport.OpenAsync(call, backoff, cancellationToken).ConfigureAwait(false);

            // With this, a repeated execute attaches to the command and starts nothing.
            call.Headers["X-Execution-ID"] = reply.Header("X-Execution-ID")
                ?? throw new EmberpodException("The reply is not a command's stream.");
            using var lines = new StreamReader(await reply.Content.ReadAsStreamAsync(cancellationToken).ConfigureAwait(false));
            while (true)
            {
                CommandEvent? next;
                try
                {
                    next = Decode(await ReadEventAsync(lines, call, backoff, cancellationToken).ConfigureAwait(false));
                }
                catch (IOException e)
                {
                    await backoff.PauseOrThrowAsync(transport.Broken(e), cancellationToken).ConfigureAwait(false);
                    break;
                }

                if (next is not null)
                {
                    yield return next;
                }

                if (next is CommandEvent.Exited)
                {
                    yield break;
                }
            }
        }
    }

    private static async Task<JsonElement> ReadEventAsync(
        StreamReader lines, Call call, Backoff backoff, CancellationToken cancellationToken)
    {
        var data = new StringBuilder();
        string? id = null;
        while (await lines.ReadLineAsync(cancellationToken).ConfigureAwait(false) is { } line)
        {
            if (line.StartsWith("data:", StringComparison.Ordinal))
            {
                data.Append(line.AsSpan("data:".Length)).Append('\n');
            }
            else if (line.StartsWith("id:", StringComparison.Ordinal))
            {
                id = line["id:".Length..].Trim();
            }
            else if (line.StartsWith(':'))
            {
                backoff.Reset(); // A heartbeat is all the progress that a quiet command makes.
            }
            else if (line.Length == 0 && data.Length > 0)
            {
                if (id is not null)
                {
                    call.Headers["Last-Event-ID"] = id;
                    backoff.Reset();
                }

                return Json.Parse(Encoding.UTF8.GetBytes(data.ToString()));
            }
        }

        throw new EndOfStreamException("The stream ended before the command did.");
    }

    private static CommandEvent? Decode(JsonElement json) => json.Text("type") switch
    {
        "stdout" => json.As<CommandEvent.Stdout>(),
        "stderr" => json.As<CommandEvent.Stderr>(),
        "exit" => json.As<CommandEvent.Exited>(),
        "error" => throw Errors.FromEvent(json),
        null => throw new EmberpodException("An event of the stream is malformed."),
        _ => null,
    };
}
