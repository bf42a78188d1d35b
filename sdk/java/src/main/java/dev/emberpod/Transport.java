package dev.emberpod;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpConnectTimeoutException;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.Set;

/** Sends calls, and decides which failures are safe to retry. */
final class Transport {
  private static final int LONGEST_ERROR_BYTES = 1 << 20;
  private static final Set<Integer> TRANSIENT_STATUSES = Set.of(502, 503, 504);
  private static final String USER_AGENT =
      "emberpod-java/"
          + Objects.requireNonNullElse(
              Transport.class.getPackage().getImplementationVersion(), "unknown");

  private final HttpClient http;
  private final String root;
  private final String apiKey;
  private final int maxRetries;

  Transport(HttpClient http, String root, String apiKey, int maxRetries) {
    this.http = http;
    this.root = root;
    this.apiKey = apiKey;
    this.maxRetries = maxRetries;
  }

  Backoff backoff() {
    return new Backoff(maxRetries);
  }

  <T> T send(Call call, Class<T> type) {
    return Json.convert(send(call), type);
  }

  /** Returns the reply's JSON, or the missing node if it has no body. */
  JsonNode send(Call call) {
    Backoff backoff = backoff();
    while (true) {
      HttpResponse<InputStream> reply = open(call, backoff);
      try (InputStream body = reply.body()) {
        byte[] bytes = body.readAllBytes();
        JsonNode json = Json.parse(bytes);
        if (json.isMissingNode() && bytes.length > 0) {
          throw refusal(reply, bytes);
        }
        return json;
      } catch (IOException e) {
        if (!call.isRepeatable()) {
          throw broken(e);
        }
        backoff.pauseOrThrow(broken(e));
      }
    }
  }

  /** Returns a successful reply, whose body is still to be read. */
  HttpResponse<InputStream> open(Call call, Backoff backoff) {
    while (true) {
      EmberpodException failure;
      boolean safe;
      try {
        HttpResponse<InputStream> reply = http.send(request(call), head -> new ReplyBody());
        if (reply.statusCode() / 100 == 2) {
          return reply;
        }
        failure = refusal(reply, errorBody(reply));
        safe =
            failure.status() == 429
                ? "RATE_LIMIT_EXCEEDED".equals(failure.code())
                : call.isRepeatable() && TRANSIENT_STATUSES.contains(failure.status());
      } catch (ConnectException | HttpConnectTimeoutException e) {
        failure = Errors.connection("Cannot connect to " + root, e);
        safe = true;
      } catch (IOException e) {
        if (call.upload != null && call.upload.failure != null) {
          throw new UncheckedIOException(call.upload.failure);
        }
        failure = broken(e);
        safe = call.isRepeatable();
      } catch (InterruptedException e) {
        throw Errors.interrupted(e);
      }
      if (!safe || call.isSpent()) {
        throw failure;
      }
      backoff.pauseOrThrow(failure);
    }
  }

  EmberpodException broken(IOException cause) {
    return Errors.connection("The connection to " + root + " broke: " + cause.getMessage(), cause);
  }

  private HttpRequest request(Call call) {
    HttpRequest.Builder request =
        HttpRequest.newBuilder(URI.create(root + call.target()))
            .method(call.method, call.body)
            .header("Authorization", "Bearer " + apiKey)
            .header("User-Agent", USER_AGENT);
    call.headers.forEach(request::header);
    return request.build();
  }

  private static byte[] errorBody(HttpResponse<InputStream> reply) {
    try (InputStream body = reply.body()) {
      return body.readNBytes(LONGEST_ERROR_BYTES);
    } catch (IOException e) {
      return new byte[0]; // The status says enough.
    }
  }

  private EmberpodException refusal(HttpResponse<InputStream> reply, byte[] body) {
    // A proxy's page may quote the request's headers.
    String text = new String(body, StandardCharsets.UTF_8).replace(apiKey, "[API key]");
    return Errors.fromReply(reply.statusCode(), reply.headers(), text);
  }
}
