package dev.emberpod;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.concurrent.CancellationException;

/** Creates and finds sandboxes. */
public final class Sandboxes {
  private static final long FIRST_POLL_MILLIS = 100;
  private static final long SLOWEST_POLL_MILLIS = 2000;

  private final Transport transport;

  Sandboxes(Transport transport) {
    this.transport = transport;
  }

  /** Creates a sandbox with the server's defaults, and returns it once it runs. */
  public Sandbox create() {
    return create(new SandboxOptions());
  }

  /**
   * Creates a sandbox, and returns it once it runs. If the server queues the request, this waits
   * for its turn, and an interrupt takes it out of the queue.
   */
  public Sandbox create(SandboxOptions options) {
    JsonNode reply = transport.send(Call.post("/sandbox/create").idempotent().json(options.fields));
    return wrap(reply.has("sandbox_id") ? reply : awaitQueued(reply.path("request_id").asText()));
  }

  /**
   * Finds a sandbox.
   *
   * @throws NotFoundException if there is none, or it has ended
   */
  public Sandbox get(String id) {
    return wrap(transport.send(Call.get("/sandbox/" + Call.segment(id))));
  }

  /** Lists the sandboxes that are starting or running. */
  public Listing<Sandbox> list() {
    return list(new SandboxQuery());
  }

  /** Lists the sandboxes that match. */
  public Listing<Sandbox> list(SandboxQuery query) {
    return new Listing<>(
        transport, "/sandboxes", query.fields, "sandboxes", "sandbox_id", this::wrap);
  }

  Sandbox wrap(JsonNode json) {
    return new Sandbox(transport, Json.convert(json, SandboxInfo.class));
  }

  private JsonNode awaitQueued(String requestId) {
    if (requestId.isEmpty()) {
      throw Errors.unexpected("The reply holds no sandbox", null);
    }
    String path = "/requests/" + Call.segment(requestId);
    JsonNode request;
    long pause = FIRST_POLL_MILLIS;
    try {
      do {
        Backoff.sleep(pause);
        pause = Math.min(pause * 2, SLOWEST_POLL_MILLIS);
        request = transport.send(Call.get(path));
      } while (request.path("status").asText().equals("queued"));
    } catch (CancellationException | EmberpodException failure) {
      try {
        Errors.despiteInterrupt(() -> withdraw(path));
      } catch (EmberpodException e) {
        failure.addSuppressed(e);
      }
      throw failure;
    }
    JsonNode response = request.path("response");
    if (!request.path("status").asText().equals("completed")) {
      throw Errors.fromJson(request.path("response_status").asInt(), response.path("error"));
    }
    return response;
  }

  private void withdraw(String path) {
    try {
      transport.send(Call.delete(path));
    } catch (ConflictException tooLate) {
      JsonNode response = transport.send(Call.get(path)).path("response");
      if (response.has("sandbox_id")) {
        wrap(response).close();
      }
    }
  }
}
