package dev.emberpod;

import com.fasterxml.jackson.databind.JsonNode;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The way in to an Emberpod server. It is thread-safe and holds a pool of connections, so share it.
 *
 * <pre>{@code
 * EmberpodClient client = EmberpodClient.fromEnvironment();
 * try (Sandbox sandbox = client.sandboxes().create()) {
 *   System.out.print(sandbox.run("echo hello").stdout());
 * }
 * }</pre>
 */
public final class EmberpodClient {
  private final Transport transport;

  private EmberpodClient(Transport transport) {
    this.transport = transport;
  }

  /** Returns a client for {@code EMBERPOD_URL} and {@code EMBERPOD_API_KEY}. */
  public static EmberpodClient fromEnvironment() {
    return builder().build();
  }

  /** Returns a builder, whose defaults are those of {@link #fromEnvironment()}. */
  public static Builder builder() {
    return new Builder();
  }

  /** Returns the organization's sandboxes. */
  public Sandboxes sandboxes() {
    return new Sandboxes(transport);
  }

  /** Returns the organization's checkpoints. */
  public Checkpoints checkpoints() {
    return new Checkpoints(transport);
  }

  /** Returns the organization's artifacts. */
  public Artifacts artifacts() {
    return new Artifacts(transport);
  }

  /** Returns the organization's secrets. */
  public Secrets secrets() {
    return new Secrets(transport);
  }

  /** Calls any route that answers with JSON, with no body. */
  public JsonNode request(String method, String path) {
    return request(method, path, null);
  }

  /** Calls any route that answers with JSON. */
  public JsonNode request(String method, String path, @Nullable Object body) {
    return request(method, path, Map.of(), body, null);
  }

  /**
   * Calls any route that answers with JSON.
   *
   * @param method such as {@code GET}
   * @param path what follows {@code /api/v1}, such as {@code /templates}, already escaped
   * @param query parameters, which are escaped here
   * @param body a map, a record or anything else that Jackson can write, or null for none
   * @param idempotencyKey lets the call be retried, so give it only to a route that honours it
   * @return the reply, or the missing node if it is empty
   */
  public JsonNode request(
      String method,
      String path,
      Map<String, String> query,
      @Nullable Object body,
      @Nullable String idempotencyKey) {
    String route = path.strip().replaceFirst("^/?(api/v1/)?", "/");
    var call = new Call(method.strip().toUpperCase(Locale.ROOT), route);
    query.forEach(call::query);
    if (body != null) {
      call.json(body);
    }
    if (idempotencyKey != null && !idempotencyKey.isBlank()) {
      call.header("Idempotency-Key", idempotencyKey);
    }
    return transport.send(call);
  }

  /** Configures an {@link EmberpodClient}. */
  public static final class Builder {
    private @Nullable String url;
    private @Nullable String apiKey;
    private @Nullable HttpClient httpClient;
    private int maxRetries = 4;

    private Builder() {}

    /** Sets the server's URL. The default is {@code EMBERPOD_URL}. */
    public Builder url(@Nullable String url) {
      this.url = url;
      return this;
    }

    /** Sets the API key. The default is {@code EMBERPOD_API_KEY}. */
    public Builder apiKey(@Nullable String apiKey) {
      this.apiKey = apiKey;
      return this;
    }

    /** Sets how many more attempts a call gets, where they are safe. The default is 4. */
    public Builder maxRetries(int maxRetries) {
      if (maxRetries < 0) {
        throw new IllegalArgumentException("maxRetries must not be negative");
      }
      this.maxRetries = maxRetries;
      return this;
    }

    /** Sets the HTTP client, as for a proxy or private roots. It must not follow redirects. */
    public Builder httpClient(@Nullable HttpClient httpClient) {
      if (httpClient != null && httpClient.followRedirects() != HttpClient.Redirect.NEVER) {
        throw new IllegalArgumentException("The HTTP client must not follow redirects");
      }
      this.httpClient = httpClient;
      return this;
    }

    /**
     * Returns the client, without calling the server.
     *
     * @throws IllegalArgumentException if the URL or the key is missing or malformed
     */
    public EmberpodClient build() {
      String root = apiRoot(setting(url, "URL", "EMBERPOD_URL"));
      String key = setting(apiKey, "API key", "EMBERPOD_API_KEY");
      if (!key.matches("\\p{Graph}+")) {
        throw new IllegalArgumentException("The API key has a space or a character beyond ASCII");
      }
      HttpClient http = Objects.requireNonNullElseGet(httpClient, Builder::defaultHttpClient);
      return new EmberpodClient(new Transport(http, root, key, maxRetries));
    }

    private static HttpClient defaultHttpClient() {
      return HttpClient.newBuilder()
          .version(HttpClient.Version.HTTP_1_1)
          .connectTimeout(Duration.ofSeconds(10))
          .build();
    }

    private static String setting(@Nullable String given, String name, String variable) {
      String value = given != null ? given : System.getenv(variable);
      if (value == null || value.isBlank()) {
        throw new IllegalArgumentException("No " + name + ": pass one, or set " + variable);
      }
      return value.strip();
    }

    private static String apiRoot(String url) {
      // The message leaves the value out, which could be the key in the wrong place.
      String problem = "The URL must look like https://host or http://host:port";
      if (!url.matches("(?i)https?://[^?#@]+")) {
        throw new IllegalArgumentException(problem);
      }
      try {
        URI root = new URI(url.replaceFirst("(?<![:/])/*(/api(/v1)?)?/*$", "") + "/api/v1");
        return root.parseServerAuthority().toString();
      } catch (URISyntaxException e) {
        throw new IllegalArgumentException(problem + ": " + e.getReason());
      }
    }
  }
}
