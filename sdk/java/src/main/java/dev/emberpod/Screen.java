package dev.emberpod;

/** The desktop's size, and where its pointer is. */
public record Screen(int width, int height, Point cursor) {
  /** Pixels from the top left. */
  public record Point(int x, int y) {}
}
