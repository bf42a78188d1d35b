package dev.emberpod;

import com.fasterxml.jackson.annotation.JsonProperty;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A sandbox, as the server described it at one moment.
 *
 * @param expiresAt when it ends, or for a paused one, when its files are discarded
 * @param onExpiry null unless it pauses
 * @param pausing whether its files are being saved for a pause
 */
public record SandboxInfo(
    String sandboxId,
    String orgId,
    String sessionId,
    SandboxStatus status,
    Instant createdAt,
    Instant expiresAt,
    String cpus,
    String memory,
    String ephemeralStorage,
    String isolation,
    String image,
    List<String> writablePaths,
    @Nullable Gpu gpu,
    String resourceClass,
    Map<String, String> metadata,
    @JsonProperty("private") boolean isPrivate,
    @Nullable Integer idleTimeoutSeconds,
    @Nullable String podIp,
    @Nullable StartupMetrics startupMetrics,
    @Nullable OnExpiry onExpiry,
    boolean pausing,
    @Nullable PauseError pauseError,
    @Nullable Instant pausedAt,
    @Nullable Instant resumedAt,
    @Nullable String template,
    @Nullable Budget budget) {
  /** The GPUs that it was created with. */
  public record Gpu(int count, @Nullable String type) {}

  /** How long it took to start, and whether the warm pool served it. */
  public record StartupMetrics(
      boolean warm,
      double totalMs,
      double podCreationMs,
      double podReadyMs,
      List<Phase> phases) {}

  /** One step of its start. */
  public record Phase(String name, @JsonProperty("durationMs") double durationMs) {}

  /** Why its last pause failed. */
  public record PauseError(String code, String message) {}

  /** What it may spend, and whether it has. */
  public record Budget(
      @Nullable Long maxCostCents,
      @Nullable Long maxRuntimeSeconds,
      String onExhausted,
      @Nullable Instant exhaustedAt,
      @Nullable String exhaustedReason) {}
}
