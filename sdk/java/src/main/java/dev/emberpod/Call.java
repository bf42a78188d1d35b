package dev.emberpod;

import java.io.InputStream;
import java.net.URLEncoder;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.nio.charset.StandardCharsets;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import java.util.StringJoiner;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** One request, which may be sent several times. */
final class Call {
  final String method;
  final Map<String, String> headers = new LinkedHashMap<>();
  BodyPublisher body = BodyPublishers.noBody();
  @Nullable Upload upload;

  private final String path;
  private final StringJoiner query = new StringJoiner("&");

  Call(String method, String path) {
    this.method = method;
    this.path = path;
  }

  static Call get(String path) {
    return new Call("GET", path);
  }

  static Call post(String path) {
    return new Call("POST", path);
  }

  static Call put(String path) {
    return new Call("PUT", path);
  }

  static Call delete(String path) {
    return new Call("DELETE", path);
  }

  /** Escapes an id or a name, so that it is exactly one segment of a path. */
  static String segment(String name) {
    if (name.isEmpty()) {
      throw new IllegalArgumentException("An id or a name must not be empty");
    }
    return name.equals(".") || name.equals("..") ? name.replace(".", "%2E") : escape(name);
  }

  private static String escape(String text) {
    return URLEncoder.encode(text, StandardCharsets.UTF_8).replace("+", "%20");
  }

  Call query(String name, Object value) {
    if (value instanceof Map<?, ?> map) {
      map.forEach((key, each) -> query(name + "." + key, each));
    } else {
      String text =
          value instanceof Enum<?> constant
              ? constant.name().toLowerCase(Locale.ROOT)
              : value.toString();
      query.add(escape(name) + "=" + escape(text));
    }
    return this;
  }

  Call query(Fields fields) {
    fields.asMap().forEach(this::query);
    return this;
  }

  Call header(String name, String value) {
    headers.put(name, value);
    return this;
  }

  /** Gives every attempt the same new key. Only for routes that honour one. */
  Call idempotent() {
    return header("Idempotency-Key", UUID.randomUUID().toString());
  }

  Call json(Object value) {
    body = BodyPublishers.ofByteArray(Json.write(value instanceof Fields f ? f.asMap() : value));
    return header("Content-Type", "application/json");
  }

  Call content(BodyPublisher content) {
    body = content;
    return header("Content-Type", "application/octet-stream");
  }

  Call content(InputStream source) {
    var watched = new Upload(source);
    upload = watched;
    return content(BodyPublishers.ofInputStream(() -> watched));
  }

  /** Whether the server may get it twice. */
  boolean isRepeatable() {
    return method.equals("GET") || headers.containsKey("Idempotency-Key");
  }

  /** Whether its body is a stream that can no longer be sent whole. */
  boolean isSpent() {
    return upload != null && upload.started;
  }

  String target() {
    return query.length() == 0 ? path : path + (path.contains("?") ? "&" : "?") + query;
  }
}
