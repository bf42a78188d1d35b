package dev.emberpod;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.net.http.HttpHeaders;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.Iterator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A command's output as it happens. If the connection is cut, it resumes with no gap or repeat.
 *
 * <p>It can be iterated once, by one thread. Closing it, from any thread, ends the iteration and
 * leaves the command running: end that with {@link Processes#kill}.
 */
public final class CommandStream implements Iterable<CommandEvent>, AutoCloseable {
  private final Transport transport;
  private final Call call;
  private final Backoff backoff;
  private final String processId;
  private volatile ReplyBody body;
  private volatile boolean closed;
  private BufferedReader lines;
  private boolean exited;
  private boolean iterated;

  CommandStream(Transport transport, Call call) {
    this.transport = transport;
    this.call = call.header("Accept", "text/event-stream");
    backoff = transport.backoff();
    processId = connect().firstValue("X-Execution-ID").orElse("");
    if (processId.isEmpty()) {
      close();
      throw Errors.unexpected("The reply is not a command's stream", null);
    }
    // With this, a repeated execute attaches to the command and starts nothing.
    call.header("X-Execution-ID", processId);
  }

  /** Returns the command's id, for use with {@link Sandbox#processes()}. */
  public String processId() {
    return processId;
  }

  @Override
  public Iterator<CommandEvent> iterator() {
    if (iterated) {
      throw new IllegalStateException("A command's stream can be iterated only once");
    }
    iterated = true;
    return new Lookahead<>(this::next);
  }

  /** Returns the events as a stream, whose {@code close} closes this too. */
  public Stream<CommandEvent> stream() {
    return Lookahead.stream(iterator()).onClose(this::close);
  }

  @Override
  public void close() {
    closed = true;
    body.close();
  }

  private HttpHeaders connect() {
    HttpResponse<InputStream> reply = transport.open(call, backoff);
    body = (ReplyBody) reply.body();
    lines = new BufferedReader(new InputStreamReader(body, StandardCharsets.UTF_8));
    return reply.headers();
  }

  private @Nullable CommandEvent next() {
    CommandEvent event = null;
    try {
      while (event == null && !closed) {
        try {
          if (exited) {
            lines.skip(Long.MAX_VALUE); // A reply that is read to its end frees its connection.
            break;
          }
          event = decode(readEvent());
        } catch (IOException e) {
          if (closed || exited) {
            break;
          }
          backoff.pauseOrThrow(transport.broken(e));
          connect();
        }
      }
      return event;
    } finally {
      if (event == null) {
        close();
      }
    }
  }

  private JsonNode readEvent() throws IOException {
    var data = new StringBuilder();
    String id = null;
    for (String line = lines.readLine(); line != null; line = lines.readLine()) {
      if (line.startsWith("data:")) {
        data.append(line, "data:".length(), line.length()).append('\n');
      } else if (line.startsWith("id:")) {
        id = line.substring("id:".length()).strip();
      } else if (line.startsWith(":")) {
        backoff.reset(); // A heartbeat is all the progress that a quiet command makes.
      } else if (line.isEmpty() && !data.isEmpty()) {
        if (id != null) {
          call.header("Last-Event-ID", id);
          backoff.reset();
        }
        return Json.parse(data.toString().getBytes(StandardCharsets.UTF_8));
      }
    }
    throw new IOException("the stream ended before the command did");
  }

  private @Nullable CommandEvent decode(JsonNode event) {
    if (!event.isObject()) {
      throw Errors.unexpected("An event of the stream is not JSON", null);
    }
    return switch (event.path("type").asText()) {
      case "stdout" -> new CommandEvent.Stdout(event.path("data").asText());
      case "stderr" -> new CommandEvent.Stderr(event.path("data").asText());
      case "exit" -> {
        exited = true;
        yield Json.convert(event, CommandEvent.Exit.class);
      }
      case "error" -> throw Errors.fromEvent(event);
      default -> null;
    };
  }
}
