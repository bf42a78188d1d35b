package dev.emberpod;

import java.net.http.HttpRequest.BodyPublishers;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** A sandbox's processes: those started in the background, and the commands that it has run. */
public final class Processes {
  private final Transport transport;
  private final String path;

  Processes(Transport transport, String path) {
    this.transport = transport;
    this.path = path;
  }

  /** Starts a shell command in the background, and returns once it runs. */
  public ProcessInfo start(String command) {
    return start(command, new ProcessOptions());
  }

  /** Starts a shell command in the background, and returns once it runs. */
  public ProcessInfo start(String command, ProcessOptions options) {
    return send(Call.post(path).idempotent().json(options.fields.with("command", command)));
  }

  /** Starts a program with no shell in the background, and returns once it runs. */
  public ProcessInfo start(List<String> argv) {
    return start(argv, new ProcessOptions());
  }

  /** Starts a program with no shell in the background, and returns once it runs. */
  public ProcessInfo start(List<String> argv, ProcessOptions options) {
    return send(Call.post(path).idempotent().json(options.fields.with("command", argv)));
  }

  /** Fetches a process's present state. */
  public ProcessInfo get(String id) {
    return send(Call.get(pathOf(id)));
  }

  /** Lists them all, newest first. */
  public Listing<ProcessInfo> list() {
    return list(new ProcessQuery());
  }

  /** Lists those that match, newest first. */
  public Listing<ProcessInfo> list(ProcessQuery query) {
    return new Listing<>(
        transport,
        path,
        query.fields,
        "processes",
        "process_id",
        json -> Json.convert(json, ProcessInfo.class));
  }

  /** Reads the first 4 MiB of the standard output, without waiting for more. */
  public ProcessLogs logs(String id) {
    return logs(id, new LogQuery());
  }

  /** Reads a range of output, without waiting for more. */
  public ProcessLogs logs(String id, LogQuery query) {
    return transport.send(Call.get(pathOf(id) + "/logs").query(query.fields), ProcessLogs.class);
  }

  /** Follows a process's output from its beginning until it ends. */
  public CommandStream stream(String id) {
    return stream(id, StreamFrom.START);
  }

  /** Follows a process's output until it ends. */
  public CommandStream stream(String id, StreamFrom from) {
    Call call = Call.get(pathOf(id) + "/stream");
    return new CommandStream(transport, from == StreamFrom.START ? call : call.query("from", from));
  }

  /** Writes text, as UTF-8, to a process that has a terminal or an open input. */
  public ProcessInfo writeStdin(String id, String text) {
    return writeStdin(id, text.getBytes(StandardCharsets.UTF_8));
  }

  /** Writes bytes to a process that has a terminal or an open input. */
  public ProcessInfo writeStdin(String id, byte[] bytes) {
    return send(Call.post(pathOf(id) + "/stdin").content(BodyPublishers.ofByteArray(bytes)));
  }

  /** Gives a process the end of its input. */
  public ProcessInfo closeStdin(String id) {
    return send(Call.post(pathOf(id) + "/stdin").query("close", true));
  }

  /** Sends a signal, such as {@code TERM}, to a process's group. It does not wait for an effect. */
  public ProcessInfo signal(String id, String signal) {
    return send(Call.post(pathOf(id) + "/signal").json(Fields.of("signal", signal)));
  }

  /** Kills a process and all its descendants, and returns once they are gone. */
  public ProcessInfo kill(String id) {
    return send(Call.delete(pathOf(id)));
  }

  private String pathOf(String id) {
    return path + "/" + Call.segment(id);
  }

  private ProcessInfo send(Call call) {
    return transport.send(call, ProcessInfo.class);
  }
}
