package dev.emberpod;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Who gets a secret. In an update, whatever is unset or null stays as it is. */
public final class SecretOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public SecretOptions() {}

  /** Sets which sandboxes get it. The default is every new one. */
  public SecretOptions scope(@Nullable SecretScope scope) {
    fields.set("scope", scope);
    return this;
  }

  /** Binds it: sandboxes see a placeholder, and only these hosts get the value. */
  public SecretOptions hosts(@Nullable List<String> hosts) {
    fields.set("hosts", hosts);
    return this;
  }

  /** Limits it to sandboxes that match one of these. */
  public SecretOptions allowedSandboxPatterns(@Nullable List<String> allowedSandboxPatterns) {
    fields.set("allowed_sandbox_patterns", allowedSandboxPatterns);
    return this;
  }

  /** Sets from when no sandbox gets it. */
  public SecretOptions expiresAt(@Nullable Instant expiresAt) {
    fields.set("expires_at", expiresAt);
    return this;
  }

  /** In an update, clears the time of expiry. */
  public SecretOptions neverExpires() {
    fields.set("expires_at", "");
    return this;
  }
}
