package dev.emberpod;

/** A file that has been written: its absolute path, and its size in bytes. */
public record WrittenFile(String path, long size) {}
