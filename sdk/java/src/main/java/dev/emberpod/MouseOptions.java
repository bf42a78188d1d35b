package dev.emberpod;

import org.jspecify.annotations.Nullable;

/** Where and how the mouse acts. */
public final class MouseOptions {
  final Fields fields = new Fields();

  /** Starts with nothing set. */
  public MouseOptions() {}

  /** Picks the button. The default is the left one. */
  public MouseOptions button(@Nullable MouseButton button) {
    fields.set("button", button);
    return this;
  }

  /** Sets the direction of a scroll. The default is down. */
  public MouseOptions direction(@Nullable ScrollDirection direction) {
    fields.set("direction", direction);
    return this;
  }

  /** Sets the notches of a scroll, from 1 to 100. The default is 3. */
  public MouseOptions amount(@Nullable Integer amount) {
    fields.set("amount", amount);
    return this;
  }

  /** Holds these keys meanwhile, such as {@code ctrl+shift}. */
  public MouseOptions modifiers(@Nullable String modifiers) {
    fields.set("modifiers", modifiers);
    return this;
  }

  /** Moves the pointer here first. */
  public MouseOptions at(int x, int y) {
    fields.set("x", x).set("y", y);
    return this;
  }

  /** Sets where a drag ends. */
  public MouseOptions to(int x, int y) {
    fields.set("to_x", x).set("to_y", y);
    return this;
  }
}
