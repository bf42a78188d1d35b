package driver

import dev.emberpod.ImageFormat
import dev.emberpod.LogStream
import dev.emberpod.MouseAction
import dev.emberpod.MouseButton
import dev.emberpod.OnExpiry
import dev.emberpod.ProcessInfo
import dev.emberpod.ProcessStatus
import dev.emberpod.SandboxStatus
import dev.emberpod.ScrollDirection
import dev.emberpod.SecretScope
import dev.emberpod.ValidationException
import dev.emberpod.kotlin.Computer
import dev.emberpod.kotlin.EmberpodClient
import dev.emberpod.kotlin.Sandbox
import kotlinx.coroutines.flow.collect
import java.time.Instant
import kotlin.time.Duration.Companion.hours
import kotlin.time.Duration.Companion.milliseconds
import kotlin.time.Duration.Companion.minutes
import kotlin.time.Duration.Companion.seconds
import kotlin.time.toJavaDuration

private inline fun refused(call: () -> Unit) {
    try {
        call()
    } catch (_: ValidationException) {
        // The proxy refuses each request, once it has recorded it.
    }
}

/** Makes the requests of tests/sdks/options.yaml. */
suspend fun sendEveryOption(client: EmberpodClient, box: Sandbox) {
    val env = mapOf("A" to "b")
    val labels = mapOf("k" to "v")
    val minute = 1.minutes
    refused {
        client.sandboxes.create("i", "t", "c", 0.5, "1Gi", minute, 1.5.seconds, OnExpiry.PAUSE, env, labels, true) {
            ephemeralStorage("2Gi").isolation("gvisor").gpu(1, "T")
            writablePaths(listOf("/w")).isPrivate(true).queueTimeout(3.seconds.toJavaDuration())
            field("egress", mapOf("default" to "deny", "allow" to listOf("a.test"), "deny" to listOf("b.test")))
        }
    }
    refused { client.sandboxes.list(SandboxStatus.PAUSED).collect() }
    refused { box.resume(minute) }
    refused { box.fork(2, minute, labels) }
    refused { box.processes.start("c", "n", "/d", env, minute, pty = ProcessInfo.Pty(100, 30)) }
    refused { box.processes.list(ProcessStatus.RUNNING, "n", background = false).collect() }
    refused { box.processes.logs("p", LogStream.STDERR, offset = 1, limit = 2) }
    refused { box.files.write("f", "", mode = "0755") }
    refused { box.files.list("d", recursive = true, depth = 2).collect() }
    refused { box.files.move("a", "b", overwrite = false) }
    refused { box.repl.run("1", "js", env, minute) }
    refused { box.repl.createSession(workingDir = "/d", env = env) }
    refused { box.computer.screenshot(Computer.Region(1, 2, 3, 4), format = ImageFormat.JPEG, quality = 50) }
    refused { box.computer.mouse(MouseAction.DRAG) { at(1, 2).to(0, 4).button(MouseButton.RIGHT).modifiers("ctrl") } }
    refused { box.computer.mouse(MouseAction.SCROLL) { direction(ScrollDirection.UP).amount(5) } }
    refused { box.computer.type("t", 20.milliseconds) }
    refused { box.checkpoint("n", "d", labels, listOf("a"), listOf("b"), includeEnv = true) }
    refused { box.restore("c", exact = true, overwrite = false, restoreEnv = true) }
    refused { client.checkpoints.list("s").collect() }
    refused { box.uploadArtifact("f", "a/b", minute, labels) }
    refused { client.artifacts.list("s", labels).collect() }
    refused { client.artifacts.url("a", 2.hours) }
    val expiry = Instant.parse("2030-01-02T03:04:05Z")
    refused { client.secrets.create("N", "v", null, listOf("a.test"), listOf("s*"), expiry) }
    refused { client.secrets.update("N", "v", SecretScope.MANUAL, hosts = emptyList(), neverExpires = true) }
    refused { box.injectAllSecrets() }
}
