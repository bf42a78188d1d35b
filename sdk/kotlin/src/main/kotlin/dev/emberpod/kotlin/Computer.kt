package dev.emberpod.kotlin

import dev.emberpod.ImageFormat
import dev.emberpod.MouseAction
import dev.emberpod.MouseButton
import dev.emberpod.MouseOptions
import dev.emberpod.Screen
import dev.emberpod.Screenshot
import dev.emberpod.ScreenshotOptions
import kotlin.time.Duration
import kotlin.time.toJavaDuration
import dev.emberpod.Computer as JavaComputer

/** A sandbox's desktop, which starts when it is first used. Coordinates are the screen's pixels. */
public class Computer internal constructor(
    private val delegate: JavaComputer,
) {
    /** A part of the screen. */
    public data class Region(
        val x: Int,
        val y: Int,
        val width: Int,
        val height: Int,
    )

    /**
     * Takes a picture of the screen.
     *
     * @param scale above 0 and at most 1
     * @param quality from 1 to 100, for JPEG and WebP
     */
    public suspend fun screenshot(
        region: Region? = null,
        scale: Double? = null,
        format: ImageFormat = ImageFormat.PNG,
        quality: Int? = null,
    ): Screenshot {
        val options = ScreenshotOptions().scale(scale).format(format).quality(quality)
        region?.run { options.region(x, y, width, height) }
        return blocking { delegate.screenshot(options) }
    }

    /** Fetches the screen's size and the pointer's position. */
    public suspend fun screen(): Screen = blocking(delegate::screen)

    /** Clicks at a point. */
    public suspend fun click(x: Int, y: Int, button: MouseButton = MouseButton.LEFT): Unit =
        mouse(MouseAction.CLICK) { at(x, y).button(button) }

    /** Moves, clicks, drags or scrolls: `mouse(MouseAction.DRAG) { at(10, 10).to(200, 80) }`. */
    public suspend fun mouse(action: MouseAction, configure: MouseOptions.() -> Unit = {}) {
        val options = MouseOptions().apply(configure)
        blocking { delegate.mouse(action, options) }
    }

    /** Types any Unicode text, with a [delay] of up to a second after each character. A line end is Enter. */
    public suspend fun type(text: String, delay: Duration? = null): Unit =
        blocking { delegate.type(text, delay?.toJavaDuration()) }

    /** Presses and releases a key, such as `Enter`, or a chord, such as `ctrl+c`. */
    public suspend fun press(keys: String): Unit = blocking { delegate.press(keys) }

    /** Holds a key or a chord, until [keyUp]. */
    public suspend fun keyDown(keys: String): Unit = blocking { delegate.keyDown(keys) }

    /** Lets go of a key or a chord. */
    public suspend fun keyUp(keys: String): Unit = blocking { delegate.keyUp(keys) }
}
