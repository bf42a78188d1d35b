package driver;

import dev.emberpod.ArtifactOptions;
import dev.emberpod.ArtifactQuery;
import dev.emberpod.CellOptions;
import dev.emberpod.CheckpointOptions;
import dev.emberpod.CheckpointQuery;
import dev.emberpod.EmberpodClient;
import dev.emberpod.FileQuery;
import dev.emberpod.ForkOptions;
import dev.emberpod.ImageFormat;
import dev.emberpod.LogQuery;
import dev.emberpod.LogStream;
import dev.emberpod.MouseAction;
import dev.emberpod.MouseButton;
import dev.emberpod.MouseOptions;
import dev.emberpod.OnExpiry;
import dev.emberpod.ProcessOptions;
import dev.emberpod.ProcessQuery;
import dev.emberpod.ProcessStatus;
import dev.emberpod.ReplSessionOptions;
import dev.emberpod.RestoreOptions;
import dev.emberpod.Sandbox;
import dev.emberpod.SandboxOptions;
import dev.emberpod.SandboxQuery;
import dev.emberpod.SandboxStatus;
import dev.emberpod.ScreenshotOptions;
import dev.emberpod.ScrollDirection;
import dev.emberpod.SecretOptions;
import dev.emberpod.SecretScope;
import dev.emberpod.ValidationException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;

/** Makes the requests of tests/sdks/options.yaml. */
final class EveryOption {
  private static final Map<String, String> ENV = Map.of("A", "b");
  private static final Map<String, String> LABELS = Map.of("k", "v");
  private static final Duration MINUTE = Duration.ofMinutes(1);

  private EveryOption() {}

  static void send(EmberpodClient client, Sandbox box) {
    var egress = Map.of("default", "deny", "allow", List.of("a.test"), "deny", List.of("b.test"));
    var sandbox = new SandboxOptions().image("i").template("t").checkpointId("c").cpus(0.5);
    sandbox.memory("1Gi").ephemeralStorage("2Gi").isolation("gvisor").gpu(1, "T");
    sandbox.writablePaths(List.of("/w")).env(ENV).metadata(LABELS).isPrivate(true);
    sandbox.field("egress", egress).timeout(MINUTE).idleTimeout(Duration.ofMillis(1500));
    sandbox.onExpiry(OnExpiry.PAUSE).queue(true).queueTimeout(Duration.ofSeconds(3));
    refused(() -> client.sandboxes().create(sandbox));
    fetch(client.sandboxes().list(new SandboxQuery().status(SandboxStatus.PAUSED)));
    refused(() -> box.resume(MINUTE));
    refused(() -> box.fork(new ForkOptions().count(2).metadata(LABELS).timeout(MINUTE)));

    var process = new ProcessOptions().name("n").workingDir("/d").env(ENV).pty(100, 30);
    refused(() -> box.processes().start("c", process.timeout(MINUTE)));
    var running = new ProcessQuery().status(ProcessStatus.RUNNING).name("n").background(false);
    fetch(box.processes().list(running));
    var range = new LogQuery().stream(LogStream.STDERR).offset(1).limit(2);
    refused(() -> box.processes().logs("p", range));

    refused(() -> box.files().write("f", new byte[0], "0755"));
    fetch(box.files().list("d", new FileQuery().recursive(true).depth(2)));
    refused(() -> box.files().move("a", "b", false));
    refused(() -> box.repl().run("1", new CellOptions().language("js").env(ENV).timeout(MINUTE)));
    refused(() -> box.repl().createSession(new ReplSessionOptions().workingDir("/d").env(ENV)));

    var picture = new ScreenshotOptions().region(1, 2, 3, 4).format(ImageFormat.JPEG).quality(50);
    refused(() -> box.computer().screenshot(picture));
    var drag = new MouseOptions().at(1, 2).to(0, 4).button(MouseButton.RIGHT).modifiers("ctrl");
    refused(() -> box.computer().mouse(MouseAction.DRAG, drag));
    var scroll = new MouseOptions().direction(ScrollDirection.UP).amount(5);
    refused(() -> box.computer().mouse(MouseAction.SCROLL, scroll));
    refused(() -> box.computer().type("t", Duration.ofMillis(20)));

    var checkpoint = new CheckpointOptions().description("d").metadata(LABELS).includeEnv(true);
    checkpoint.includePaths(List.of("a")).excludePaths(List.of("b"));
    refused(() -> box.checkpoint("n", checkpoint));
    var restore = new RestoreOptions().exact(true).overwrite(false).restoreEnv(true);
    refused(() -> box.restore("c", restore));
    fetch(client.checkpoints().list(new CheckpointQuery().sandboxId("s")));

    var artifact = new ArtifactOptions().contentType("a/b").metadata(LABELS).expiresIn(MINUTE);
    refused(() -> box.uploadArtifact("f", artifact));
    fetch(client.artifacts().list(new ArtifactQuery().sandboxId("s").metadata(LABELS)));
    refused(() -> client.artifacts().url("a", Duration.ofHours(2)));

    var bound = new SecretOptions().hosts(List.of("a.test")).allowedSandboxPatterns(List.of("s*"));
    bound.expiresAt(Instant.parse("2030-01-02T03:04:05Z"));
    refused(() -> client.secrets().create("N", "v", bound));
    var cleared = new SecretOptions().scope(SecretScope.MANUAL).hosts(List.of()).neverExpires();
    refused(() -> client.secrets().update("N", "v", cleared));
    refused(box::injectAllSecrets);
  }

  private static void fetch(Iterable<?> listing) {
    refused(listing.iterator()::hasNext);
  }

  private static void refused(Runnable call) {
    try {
      call.run();
    } catch (ValidationException expected) {
      // The proxy refuses each request, once it has recorded it.
    }
  }
}
