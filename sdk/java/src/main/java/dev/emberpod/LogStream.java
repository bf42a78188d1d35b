package dev.emberpod;

/** One of a process's two outputs. */
public enum LogStream {
  STDOUT,
  STDERR
}
