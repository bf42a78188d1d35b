package dev.emberpod;

/** A button of the mouse. */
public enum MouseButton {
  LEFT,
  MIDDLE,
  RIGHT
}
