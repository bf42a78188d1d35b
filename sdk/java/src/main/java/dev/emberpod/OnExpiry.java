package dev.emberpod;

/** What becomes of a sandbox when its lifetime or its idle timeout runs out. */
public enum OnExpiry {
  STOP,
  PAUSE
}
