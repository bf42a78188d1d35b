package dev.emberpod;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.Serializable;
import java.net.http.HttpHeaders;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Map;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;

/** Turns each way of failing into its exception. */
final class Errors {
  /** What an exception carries. The status is 0 if no reply gave one. */
  record Facts(
      int status,
      @Nullable String code,
      String message,
      @Nullable String requestId,
      Map<String, Object> details,
      @Nullable Duration retryAfter)
      implements Serializable {
    Facts(int status, @Nullable String code, String message) {
      this(status, code, message, null, Map.of(), null);
    }
  }

  private static final int LONGEST_EXCERPT = 200;

  private Errors() {}

  static EmberpodException fromReply(int status, HttpHeaders headers, String body) {
    JsonNode error = Json.parse(body.getBytes(StandardCharsets.UTF_8)).path("error");
    String excerpt = body.replaceAll("\\s+", " ").strip();
    excerpt = excerpt.substring(0, Math.min(excerpt.length(), LONGEST_EXCERPT));
    String fallback = "Unexpected reply, HTTP " + status + (excerpt.isEmpty() ? "" : ": ");
    return of(
        new Facts(
            status,
            error.path("code").textValue(),
            error.path("message").asText(fallback + excerpt),
            error.path("request_id").asText(headers.firstValue("X-Request-Id").orElse(null)),
            Json.toMap(error.path("details")),
            headers.firstValue("Retry-After").map(Errors::delay).orElse(null)));
  }

  static EmberpodException fromJson(int status, JsonNode error) {
    return of(
        new Facts(
            status,
            error.path("code").textValue(),
            error.path("message").asText("The request failed"),
            error.path("request_id").textValue(),
            Json.toMap(error.path("details")),
            null));
  }

  /** An event has no status, so it gets the one that a reply with its code has. */
  static EmberpodException fromEvent(JsonNode event) {
    String code = event.path("code").asText();
    return fromJson(code.endsWith("_NOT_FOUND") ? 404 : statusOf(code), event);
  }

  private static int statusOf(String code) {
    return switch (code) {
      case "VALIDATION_ERROR" -> 400;
      case "UNAUTHORIZED", "AUTH_INVALID_API_KEY" -> 401;
      case "FORBIDDEN", "ORGANIZATION_SUSPENDED" -> 403;
      case "SANDBOX_NOT_RUNNING", "IDEMPOTENCY_KEY_REUSED" -> 409;
      case "OUTPUT_DROPPED" -> 410;
      case "INTERNAL_ERROR" -> 500;
      case "SANDBOX_UNREACHABLE", "SERVICE_UNAVAILABLE" -> 503;
      default -> 0;
    };
  }

  static EmberpodException of(Facts facts) {
    return switch (facts.status()) {
      case 400, 413 -> new ValidationException(facts);
      case 401 -> new AuthenticationException(facts);
      case 403 -> new PermissionException(facts);
      case 404 -> new NotFoundException(facts);
      case 409 -> new ConflictException(facts);
      case 429 -> new RateLimitException(facts);
      default ->
          facts.status() >= 500 ? new ServerException(facts) : new EmberpodException(facts, null);
    };
  }

  static EmberpodException connection(String message, @Nullable Throwable cause) {
    return new ConnectionException(new Facts(0, null, message), cause);
  }

  static EmberpodException unexpected(String message, @Nullable Throwable cause) {
    return new EmberpodException(new Facts(0, null, message), cause);
  }

  static CancellationException interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    var cancelled = new CancellationException("The call was interrupted");
    cancelled.initCause(cause);
    return cancelled;
  }

  /** Runs a clean-up, also in a thread that has been interrupted. */
  static void despiteInterrupt(Runnable cleanUp) {
    boolean interrupted = Thread.interrupted();
    try {
      cleanUp.run();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private static @Nullable Duration delay(String retryAfter) {
    if (retryAfter.matches("\\d{1,18}")) {
      return Duration.ofSeconds(Long.parseLong(retryAfter));
    }
    try {
      var date = ZonedDateTime.parse(retryAfter, DateTimeFormatter.RFC_1123_DATE_TIME);
      return Duration.between(Instant.now(), date);
    } catch (DateTimeParseException e) {
      return null;
    }
  }
}
