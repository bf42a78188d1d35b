package dev.emberpod;

import java.time.Instant;

/** A link to an artifact, which needs no key. */
public record ArtifactUrl(String url, Instant expiresAt) {}
