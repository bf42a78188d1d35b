package dev.emberpod;

/** Which checkpoint was restored, and whether variables came with it. */
public record RestoreResult(String checkpointId, boolean envRestored) {}
