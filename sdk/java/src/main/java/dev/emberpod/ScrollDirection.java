package dev.emberpod;

/** The way in which the view moves. */
public enum ScrollDirection {
  UP,
  DOWN,
  LEFT,
  RIGHT
}
