package dev.emberpod;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** A sandbox's desktop, which starts when it is first used. Coordinates are the screen's pixels. */
public final class Computer {
  private final Transport transport;
  private final String path;

  Computer(Transport transport, String path) {
    this.transport = transport;
    this.path = path;
  }

  /** Takes a PNG of the whole screen. */
  public Screenshot screenshot() {
    return screenshot(new ScreenshotOptions());
  }

  /** Takes a picture of the screen. */
  public Screenshot screenshot(ScreenshotOptions options) {
    return transport.send(Call.post(path + "/screenshot").json(options.fields), Screenshot.class);
  }

  /** Fetches the screen's size and the pointer's position. */
  public Screen screen() {
    return transport.send(Call.get(path + "/screen"), Screen.class);
  }

  /** Clicks the left button at a point. */
  public void click(int x, int y) {
    mouse(MouseAction.CLICK, new MouseOptions().at(x, y));
  }

  /** Moves, clicks, drags or scrolls. */
  public void mouse(MouseAction action, MouseOptions options) {
    transport.send(Call.post(path + "/mouse").json(options.fields.with("action", action)));
  }

  /** Types any Unicode text. A line end is Enter. */
  public void type(String text) {
    type(text, null);
  }

  /** Types any Unicode text, with a delay of up to a second after each character. */
  public void type(String text, @Nullable Duration delay) {
    keyboard("type", Fields.of("text", text).set("delay_ms", Fields.millis(delay)));
  }

  /** Presses and releases a key, such as {@code Enter}, or a chord, such as {@code ctrl+c}. */
  public void press(String keys) {
    keyboard("key", Fields.of("key", keys));
  }

  /** Holds a key or a chord, until {@link #keyUp}. */
  public void keyDown(String keys) {
    keyboard("down", Fields.of("key", keys));
  }

  /** Lets go of a key or a chord. */
  public void keyUp(String keys) {
    keyboard("up", Fields.of("key", keys));
  }

  private void keyboard(String action, Fields fields) {
    transport.send(Call.post(path + "/keyboard").json(fields.set("action", action)));
  }
}
