/**
 * A client for Emberpod. Start with {@link dev.emberpod.EmberpodClient}.
 *
 * <p>Calls block, and may be made from many threads at once. One that fails throws an {@link
 * dev.emberpod.EmberpodException}. Interrupting a call closes its connection and throws {@link
 * java.util.concurrent.CancellationException}, with the thread's interrupt status still set.
 */
@NullMarked
package dev.emberpod;

import org.jspecify.annotations.NullMarked;
