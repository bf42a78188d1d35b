package driver;

import com.fasterxml.jackson.core.type.TypeReference;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.emberpod.Artifact;
import dev.emberpod.ArtifactQuery;
import dev.emberpod.AuthenticationException;
import dev.emberpod.Checkpoint;
import dev.emberpod.CheckpointQuery;
import dev.emberpod.Codec;
import dev.emberpod.CommandEvent;
import dev.emberpod.CommandStream;
import dev.emberpod.ConflictException;
import dev.emberpod.ConnectionException;
import dev.emberpod.EmberpodClient;
import dev.emberpod.EmberpodException;
import dev.emberpod.FileEntry;
import dev.emberpod.FileQuery;
import dev.emberpod.ForkOptions;
import dev.emberpod.NotFoundException;
import dev.emberpod.PermissionException;
import dev.emberpod.ProcessInfo;
import dev.emberpod.ProcessOptions;
import dev.emberpod.ProcessQuery;
import dev.emberpod.RateLimitException;
import dev.emberpod.ReplSession;
import dev.emberpod.ReplSessionOptions;
import dev.emberpod.RunOptions;
import dev.emberpod.Sandbox;
import dev.emberpod.SandboxOptions;
import dev.emberpod.SandboxQuery;
import dev.emberpod.ScreenshotOptions;
import dev.emberpod.Secret;
import dev.emberpod.SecretOptions;
import dev.emberpod.SecretQuery;
import dev.emberpod.SecretScope;
import dev.emberpod.ServerException;
import dev.emberpod.ValidationException;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CancellationException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;

/** Turns each line of JSON into one call of the SDK. tests/sdks/README.md has the protocol. */
public final class Driver {
  private static final ObjectMapper JSON = new ObjectMapper();

  private final Map<String, Sandbox> sandboxes = new HashMap<>();
  private final Map<String, ReplSession> sessions = new HashMap<>();
  private EmberpodClient client;
  private JsonNode args;

  private Driver() {}

  /** Serves until its input ends. */
  public static void main(String[] unused) throws Exception {
    var driver = new Driver();
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String line = input.readLine(); line != null; line = input.readLine()) {
      System.out.write(Codec.encode(driver.answer(JSON.readTree(line))));
      System.out.println();
    }
  }

  private Map<String, Object> answer(JsonNode request) throws Exception {
    args = request.get("args");
    if (args.has("cancel_when")) {
      interruptWhenMade(Path.of(text("cancel_when")));
    }
    try {
      return Collections.singletonMap("value", call(request.get("call").asText()));
    } catch (EmberpodException e) {
      return Map.of("error", describe(e));
    } catch (IllegalArgumentException e) {
      return Map.of("error", Map.of("kind", "validation", "message", e.getMessage()));
    } catch (IOException e) {
      return Map.of("error", Map.of("kind", "other", "message", e.toString()));
    } catch (CancellationException e) {
      return Map.of("error", Map.of("kind", Thread.interrupted() ? "cancelled" : "flag lost"));
    }
  }

  private static void interruptWhenMade(Path file) {
    Thread caller = Thread.currentThread();
    Runnable watch =
        () -> {
          while (!Files.exists(file)) {
            LockSupport.parkNanos(10_000_000);
          }
          caller.interrupt();
        };
    new Thread(watch).start();
  }

  private static Map<String, Object> describe(EmberpodException e) {
    Map<Class<?>, String> kinds =
        Map.of(
            ValidationException.class, "validation",
            AuthenticationException.class, "authentication",
            PermissionException.class, "permission",
            NotFoundException.class, "not_found",
            ConflictException.class, "conflict",
            RateLimitException.class, "rate_limit",
            ServerException.class, "server",
            ConnectionException.class, "connection");
    var error = new HashMap<String, Object>();
    error.put("kind", kinds.getOrDefault(e.getClass(), "api"));
    error.put("status", e.status());
    error.put("code", e.code());
    error.put("message", e.getMessage());
    error.put("request_id", e.requestId());
    error.put("details", e.details());
    return error;
  }

  private Object call(String name) throws Exception {
    return switch (name) {
      case "decode" -> Codec.decode(text("type"), args.get("value"));
      case "request" ->
          client.request(
              text("method"),
              text("path"),
              args.has("query") ? map("query") : Map.of(),
              args.get("body"),
              text("idempotency_key"));
      case "create" -> keep(client.sandboxes().create(sandboxOptions())).info();
      case "describe" -> client + " " + box() + " " + box().info();
      case "scoped" -> scoped();
      case "get" -> keep(client.sandboxes().get(text("sandbox"))).info();
      case "list" ->
          take(
              client
                  .sandboxes()
                  .list(new SandboxQuery().metadata(map("metadata")).pageSize(pageSize())),
              Sandbox::id);
      case "pause" -> box().pause();
      case "resume" -> box().resume();
      case "extend" -> box().extend(seconds("seconds"));
      case "fork" -> take(box().fork(new ForkOptions().count(number("count"))), s -> keep(s).id());
      case "run" -> run();
      case "stream" -> collect(box().stream(text("command")));
      case "process.start" -> start();
      case "process.get" -> box().processes().get(text("process"));
      case "process.kill" -> box().processes().kill(text("process"));
      case "process.list" ->
          take(
              box().processes().list(new ProcessQuery().pageSize(pageSize())),
              ProcessInfo::processId);
      case "process.signal" -> box().processes().signal(text("process"), text("signal"));
      case "process.stream" -> collect(box().processes().stream(text("process")));
      case "process.logs" -> box().processes().logs(text("process"));
      case "file.write" -> box().files().write(text("path"), args.get("content").binaryValue());
      case "file.read" -> box().files().read(text("path"));
      case "file.list" ->
          take(
              box().files().list(text("path"), new FileQuery().pageSize(pageSize())),
              FileEntry::name);
      case "file.stat" -> box().files().stat(text("path"));
      case "file.mkdir" -> box().files().mkdir(text("path"));
      case "repl.run" ->
          args.has("session")
              ? sessions.get(text("session")).run(text("code"))
              : box().repl().run(text("code"));
      case "repl.create" -> createSession();
      case "computer.screen" -> box().computer().screen();
      case "computer.screenshot" ->
          box().computer().screenshot(new ScreenshotOptions().scale(args.get("scale").asDouble()));
      case "checkpoint.create" -> box().checkpoint(text("name"));
      case "checkpoint.restore" -> box().restore(text("checkpoint"));
      case "checkpoint.get" -> client.checkpoints().get(text("checkpoint"));
      case "checkpoint.list" ->
          take(
              client.checkpoints().list(new CheckpointQuery().pageSize(pageSize())),
              Checkpoint::id);
      case "artifact.upload" -> box().uploadArtifact(text("path"));
      case "artifact.get" -> client.artifacts().get(text("artifact"));
      case "artifact.url" -> client.artifacts().url(text("artifact"));
      case "artifact.list" ->
          take(client.artifacts().list(new ArtifactQuery().pageSize(pageSize())), Artifact::id);
      case "secret.create" -> createSecret();
      case "secret.update" -> client.secrets().update(text("name"), text("value"));
      case "secret.list" -> take(secrets(), Secret::name);
      case "secret.inject" -> box().injectSecrets(list("names"));
      default -> {
        perform(name);
        yield null;
      }
    };
  }

  private void perform(String name) throws IOException {
    switch (name) {
      case "connect" -> {
        var builder = EmberpodClient.builder().url(text("url")).apiKey(text("api_key"));
        if (args.has("max_retries")) {
          builder.maxRetries(number("max_retries"));
        }
        client = builder.build();
      }
      case "options" -> EveryOption.send(client, box());
      case "file.upload_failing" -> box().files().upload(text("path"), failingSource());
      case "stop" -> box().stop();
      case "process.stdin" -> {
        box().processes().writeStdin(text("process"), text("text"));
        if (args.get("close").asBoolean()) {
          box().processes().closeStdin(text("process"));
        }
      }
      case "file.upload" -> {
        try (InputStream source = Files.newInputStream(Path.of(text("local")))) {
          box().files().upload(text("path"), source);
        }
      }
      case "file.upload_path" -> box().files().upload(text("path"), Path.of(text("local")));
      case "file.download" -> box().files().download(text("path"), Path.of(text("local")));
      case "file.move" -> box().files().move(text("source"), text("destination"));
      case "file.delete" -> {
        if (args.get("recursive").asBoolean()) {
          box().files().deleteRecursively(text("path"));
        } else {
          box().files().delete(text("path"));
        }
      }
      case "repl.delete" -> sessions.get(text("session")).delete();
      case "computer.click" -> box().computer().click(number("x"), number("y"));
      case "computer.type" -> box().computer().type(text("text"));
      case "computer.press" -> box().computer().press(text("key"));
      case "checkpoint.delete" -> client.checkpoints().delete(text("checkpoint"));
      case "artifact.download" ->
          client.artifacts().download(text("artifact"), Path.of(text("local")));
      case "artifact.delete" -> client.artifacts().delete(text("artifact"));
      case "secret.delete" -> client.secrets().delete(text("name"));
      default -> throw new UnsupportedOperationException(name);
    }
  }

  private static InputStream failingSource() {
    return new InputStream() {
      private int left = 100_000;

      @Override
      public int read() throws IOException {
        if (left-- <= 0) {
          throw new IOException("the source broke");
        }
        return 'x';
      }
    };
  }

  private SandboxOptions sandboxOptions() {
    return new SandboxOptions()
        .timeout(seconds("timeout_seconds"))
        .env(map("env"))
        .metadata(map("metadata"))
        .checkpointId(text("checkpoint_id"))
        .queue(args.has("queue") ? args.get("queue").asBoolean() : null);
  }

  private String scoped() {
    try (Sandbox sandbox = client.sandboxes().create()) {
      if (args.has("command")) {
        sandbox.run(text("command"));
      }
      throw new ArithmeticException(sandbox.id());
    } catch (ArithmeticException left) {
      return left.getMessage();
    }
  }

  private Object run() {
    var options =
        new RunOptions()
            .workingDir(text("cwd"))
            .env(map("env"))
            .stdin(text("stdin"))
            .timeout(seconds("timeout_seconds"));
    return args.get("command").isArray()
        ? box().run(list("command"), options)
        : box().run(text("command"), options);
  }

  private Object start() {
    var options = new ProcessOptions().stdinOpen(args.path("stdin_open").asBoolean());
    return args.get("command").isArray()
        ? box().processes().start(list("command"), options)
        : box().processes().start(text("command"), options);
  }

  private Object createSession() {
    var session = box().repl().createSession(new ReplSessionOptions().language(text("language")));
    sessions.put(session.id(), session);
    return session.info();
  }

  private Secret createSecret() {
    var options = new SecretOptions();
    if (args.has("scope")) {
      options.scope(SecretScope.valueOf(text("scope").toUpperCase(Locale.ROOT)));
    }
    return client.secrets().create(text("name"), text("value"), options);
  }

  private Iterable<Secret> secrets() {
    return client.secrets().list(new SecretQuery().pageSize(pageSize()));
  }

  private Map<String, Object> collect(CommandStream events) {
    var stdout = new StringBuilder();
    var stderr = new StringBuilder();
    var result = new HashMap<String, Object>(Map.of("stdout", stdout, "stderr", stderr));
    try (events) {
      for (CommandEvent event : take(events, each -> each)) {
        if (event instanceof CommandEvent.Stdout out) {
          stdout.append(out.data());
        } else if (event instanceof CommandEvent.Stderr err) {
          stderr.append(err.data());
        } else if (event instanceof CommandEvent.Exit exit) {
          result.put("exit_code", exit.code());
        }
      }
    }
    return result;
  }

  private <T, R> List<R> take(Iterable<T> items, Function<T, R> field) {
    var taken = new ArrayList<R>();
    for (T item : items) {
      taken.add(field.apply(item));
      if (taken.size() == number("take")) {
        break;
      }
    }
    return taken;
  }

  private Sandbox keep(Sandbox sandbox) {
    sandboxes.put(sandbox.id(), sandbox);
    return sandbox;
  }

  private Sandbox box() {
    return sandboxes.get(text("sandbox"));
  }

  private String text(String name) {
    return args.path(name).textValue();
  }

  private int number(String name) {
    return args.path(name).asInt();
  }

  private int pageSize() {
    return number("page_size");
  }

  private Duration seconds(String name) {
    return args.has(name) ? Duration.ofMillis(Math.round(args.get(name).asDouble() * 1000)) : null;
  }

  private List<String> list(String name) {
    return JSON.convertValue(args.get(name), new TypeReference<List<String>>() {});
  }

  private Map<String, String> map(String name) {
    return JSON.convertValue(args.get(name), new TypeReference<Map<String, String>>() {});
  }
}
