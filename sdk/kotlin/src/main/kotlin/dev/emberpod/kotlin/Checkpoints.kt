package dev.emberpod.kotlin

import dev.emberpod.Checkpoint
import dev.emberpod.CheckpointQuery
import kotlinx.coroutines.flow.Flow
import dev.emberpod.Checkpoints as JavaCheckpoints

/** The organization's checkpoints. [Sandbox.checkpoint] makes one. */
public class Checkpoints internal constructor(
    private val delegate: JavaCheckpoints,
) {
    /** Lists them all, or those of one sandbox. */
    public fun list(sandboxId: String? = null, pageSize: Int? = null): Flow<Checkpoint> =
        delegate.list(CheckpointQuery().sandboxId(sandboxId).pageSize(pageSize)).asBlockingFlow()

    /** Finds a checkpoint. */
    public suspend fun get(id: String): Checkpoint = blocking { delegate.get(id) }

    /** Deletes a checkpoint. */
    public suspend fun delete(id: String): Unit = blocking { delegate.delete(id) }
}
