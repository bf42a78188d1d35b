package driver

import com.fasterxml.jackson.databind.JsonNode
import com.fasterxml.jackson.databind.ObjectMapper
import dev.emberpod.AuthenticationException
import dev.emberpod.Codec
import dev.emberpod.CommandEvent
import dev.emberpod.ConflictException
import dev.emberpod.ConnectionException
import dev.emberpod.EmberpodException
import dev.emberpod.NotFoundException
import dev.emberpod.PermissionException
import dev.emberpod.RateLimitException
import dev.emberpod.SecretScope
import dev.emberpod.ServerException
import dev.emberpod.ValidationException
import dev.emberpod.kotlin.EmberpodClient
import dev.emberpod.kotlin.ReplSession
import dev.emberpod.kotlin.Sandbox
import kotlinx.coroutines.CancellationException
import kotlinx.coroutines.async
import kotlinx.coroutines.coroutineScope
import kotlinx.coroutines.delay
import kotlinx.coroutines.flow.Flow
import kotlinx.coroutines.flow.take
import kotlinx.coroutines.flow.toList
import kotlinx.coroutines.runBlocking
import java.io.IOException
import java.io.InputStream
import kotlin.io.path.Path
import kotlin.io.path.exists
import kotlin.io.path.inputStream
import kotlin.io.path.outputStream
import kotlin.time.Duration.Companion.seconds

private lateinit var client: EmberpodClient
private val sandboxes = mutableMapOf<String, Sandbox>()
private val sessions = mutableMapOf<String, ReplSession>()

/** Turns each line of JSON into one call of the SDK. tests/sdks/README.md has the protocol. */
fun main() {
    val json = ObjectMapper()
    for (request in System.`in`
        .bufferedReader()
        .lineSequence()
        .map(json::readTree)) {
        // With one thread, a call that blocked it could never be cancelled.
        val answer = runBlocking { Call(request["call"].asText(), request["args"]).answer() }
        System.out.write(Codec.encode(answer))
        println()
    }
}

private fun EmberpodException.kind() =
    when (this) {
        is ValidationException -> "validation"
        is AuthenticationException -> "authentication"
        is PermissionException -> "permission"
        is NotFoundException -> "not_found"
        is ConflictException -> "conflict"
        is RateLimitException -> "rate_limit"
        is ServerException -> "server"
        is ConnectionException -> "connection"
        else -> "api"
    }

private class FailingSource : InputStream() {
    private var left = 100_000

    override fun read() = if (left-- > 0) 0 else throw IOException("the source broke")
}

private fun Sandbox.kept() = also { sandboxes[id] = it }

private fun failure(vararg fields: Pair<String, Any?>) = mapOf("error" to mapOf(*fields))

private class Call(
    val name: String,
    val args: JsonNode,
) {
    val box get() = sandboxes.getValue(text("sandbox"))
    val session get() = sessions.getValue(text("session"))
    val path get() = text("path")
    val process get() = text("process")
    val local get() = Path(text("local"))
    val pageSize get() = args["page_size"].asInt()

    fun text(key: String): String = args[key].asText()

    fun optional(key: String): String? = args[key]?.asText()

    fun flag(key: String) = args.path(key).asBoolean()

    fun list(key: String) = args[key].map { it.asText() }

    fun map(key: String) = args[key]?.properties()?.associate { it.key to it.value.asText() }

    fun duration(key: String) = args[key]?.asDouble()?.seconds

    suspend fun <T> Flow<T>.taken() = take(args["take"]?.asInt() ?: Int.MAX_VALUE).toList()

    suspend fun answer(): Map<String, Any?> =
        try {
            mapOf("value" to cancellable().takeUnless { it == Unit })
        } catch (e: EmberpodException) {
            failure(
                "kind" to e.kind(),
                "status" to e.status(),
                "code" to e.code(),
                "message" to e.message,
                "request_id" to e.requestId(),
                "details" to e.details(),
            )
        } catch (e: IllegalArgumentException) {
            failure("kind" to "validation", "message" to e.message)
        } catch (e: IOException) {
            failure("kind" to "other", "message" to e.message)
        } catch (_: CancellationException) {
            failure("kind" to "cancelled")
        }

    suspend fun cancellable() =
        coroutineScope {
            val result = async { make() }
            optional("cancel_when")?.let { file ->
                while (!Path(file).exists()) delay(10)
                result.cancel()
            }
            result.await()
        }

    suspend fun make(): Any? =
        when (name) {
            "connect" -> connect()
            "decode" -> Codec.decode(text("type"), args["value"])
            "request" -> request()
            "create" -> create().kept().info
            "options" -> sendEveryOption(client, box)
            "describe" -> "$client $box ${box.info}"
            "file.upload_failing" -> box.files.upload(path, FailingSource())
            "scoped" -> scoped()
            "get" -> get().kept().info
            "list" -> sandboxList().taken().map { it.id }
            "pause" -> box.pause()
            "resume" -> box.resume()
            "extend" -> box.extend(duration("seconds")!!)
            "fork" -> box.fork(args["count"].asInt()).map { it.kept().id }
            "stop" -> box.stop()
            "run" -> runCommand()
            "stream" -> gather(box.stream(text("command")))
            "process.start" -> start()
            "process.get" -> box.processes.get(process)
            "process.kill" -> box.processes.kill(process)
            "process.list" -> box.processes.list(pageSize = pageSize).pluck { it.processId }
            "process.stdin" -> stdin()
            "process.signal" -> box.processes.signal(process, text("signal"))
            "process.stream" -> gather(box.processes.stream(process))
            "process.logs" -> box.processes.logs(process)
            "file.write" -> box.files.write(path, args["content"].binaryValue())
            "file.read" -> box.files.readBytes(path)
            "file.upload" -> local.inputStream().use { box.files.upload(path, it) }
            "file.download" -> local.outputStream().use { file -> box.files.download(path).collect(file::write) }
            "file.list" -> box.files.list(path, pageSize = pageSize).pluck { it.name }
            "file.stat" -> box.files.stat(path)
            "file.mkdir" -> box.files.mkdir(path)
            "file.delete" -> box.files.delete(path, flag("recursive"))
            "file.move" -> box.files.move(text("source"), text("destination"))
            "repl.run" -> if (args.has("session")) session.run(text("code")) else box.repl.run(text("code"))
            "repl.create" -> createSession().info
            "repl.delete" -> session.delete()
            "computer.screen" -> box.computer.screen()
            "computer.screenshot" -> box.computer.screenshot(scale = args["scale"].asDouble())
            "computer.click" -> box.computer.click(args["x"].asInt(), args["y"].asInt())
            "computer.type" -> box.computer.type(text("text"))
            "computer.press" -> box.computer.press(text("key"))
            "checkpoint.create" -> box.checkpoint(text("name"))
            "checkpoint.restore" -> box.restore(text("checkpoint"))
            "checkpoint.get" -> client.checkpoints.get(text("checkpoint"))
            "checkpoint.delete" -> client.checkpoints.delete(text("checkpoint"))
            "checkpoint.list" -> client.checkpoints.list(pageSize = pageSize).pluck { it.id }
            "artifact.upload" -> box.uploadArtifact(path)
            "artifact.get" -> client.artifacts.get(text("artifact"))
            "artifact.url" -> client.artifacts.url(text("artifact"))
            "artifact.delete" -> client.artifacts.delete(text("artifact"))
            "artifact.download" -> client.artifacts.download(text("artifact"), local)
            "artifact.list" -> client.artifacts.list(pageSize = pageSize).pluck { it.id }
            "secret.create" -> client.secrets.create(text("name"), text("value"), scope())
            "secret.update" -> client.secrets.update(text("name"), text("value"))
            "secret.list" -> client.secrets.list(pageSize).pluck { it.name }
            "secret.delete" -> client.secrets.delete(text("name"))
            "secret.inject" -> box.injectSecrets(list("names"))
            else -> error("There is no call $name")
        }

    suspend fun <T> Flow<T>.pluck(field: (T) -> String) = taken().map(field)

    fun connect() {
        client = EmberpodClient(optional("url"), optional("api_key"), args["max_retries"]?.asInt() ?: 4)
    }

    suspend fun request() =
        client.request(text("method"), path, map("query").orEmpty(), args["body"], optional("idempotency_key"))

    suspend fun create() =
        client.sandboxes.create(
            timeout = duration("timeout_seconds"),
            env = map("env"),
            metadata = map("metadata"),
            checkpointId = optional("checkpoint_id"),
            queue = flag("queue"),
        )

    suspend fun get() = client.sandboxes.get(text("sandbox"))

    fun sandboxList() = client.sandboxes.list(metadata = map("metadata"), pageSize = pageSize)

    suspend fun scoped(): String? =
        try {
            client.sandboxes.create().use { sandbox ->
                optional("command")?.let { sandbox.run(it) }
                throw ArithmeticException(sandbox.id)
            }
        } catch (left: ArithmeticException) {
            left.message
        }

    suspend fun runCommand() =
        if (args["command"].isArray) {
            box.run(list("command"))
        } else {
            box.run(text("command"), optional("cwd"), map("env"), optional("stdin"), duration("timeout_seconds"))
        }

    suspend fun start() =
        if (args["command"].isArray) {
            box.processes.start(list("command"), stdinOpen = flag("stdin_open"))
        } else {
            box.processes.start(text("command"), stdinOpen = flag("stdin_open"))
        }

    suspend fun stdin() {
        box.processes.writeStdin(process, text("text"))
        if (flag("close")) box.processes.closeStdin(process)
    }

    suspend fun createSession() = box.repl.createSession(text("language")).also { sessions[it.id] = it }

    fun scope() = optional("scope")?.let { SecretScope.valueOf(it.uppercase()) }

    suspend fun gather(flow: Flow<CommandEvent>): Map<String, Any?> {
        val events = flow.taken()
        return mapOf(
            "stdout" to events.filterIsInstance<CommandEvent.Stdout>().joinToString("") { it.data },
            "stderr" to events.filterIsInstance<CommandEvent.Stderr>().joinToString("") { it.data },
            "exit_code" to (events.last() as? CommandEvent.Exit)?.code,
        )
    }
}
