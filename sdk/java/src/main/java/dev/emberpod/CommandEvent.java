package dev.emberpod;

/** What a {@link CommandStream} yields: any amount of output, and then one {@link Exit}. */
public sealed interface CommandEvent {
  /** Text from the standard output. No character is split between two events. */
  record Stdout(String data) implements CommandEvent {}

  /** Text from the standard error. No character is split between two events. */
  record Stderr(String data) implements CommandEvent {}

  /** The command has ended. */
  record Exit(int code, Outcome outcome, long durationMs, boolean truncated)
      implements CommandEvent {}
}
