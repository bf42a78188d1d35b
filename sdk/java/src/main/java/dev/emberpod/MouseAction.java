package dev.emberpod;

/** What the mouse can do. */
public enum MouseAction {
  MOVE,
  CLICK,
  DOUBLE_CLICK,
  TRIPLE_CLICK,
  DRAG,
  DOWN,
  UP,
  SCROLL
}
