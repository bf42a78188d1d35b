package dev.emberpod;

import com.fasterxml.jackson.databind.JsonNode;

/** Lends the driver the SDK's own JSON mapping, which is private to this package. */
public final class Codec {
  private Codec() {}

  /** Reads a value as the SDK's type for a schema of the OpenAPI file. */
  public static Object decode(String schema, JsonNode value) throws ClassNotFoundException {
    return Json.convert(value, Class.forName("dev.emberpod." + typeOf(schema)));
  }

  /** Writes a value with the API's field names. */
  public static byte[] encode(Object value) {
    return Json.write(value);
  }

  private static String typeOf(String schema) {
    return switch (schema) {
      case "Sandbox", "Process", "ReplSession" -> schema + "Info";
      case "ExecResult" -> "CommandResult";
      case "Logs" -> "ProcessLogs";
      case "Entry" -> "FileEntry";
      default -> schema;
    };
  }
}
