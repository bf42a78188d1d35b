package dev.emberpod

import com.fasterxml.jackson.databind.JsonNode

/** Lends the driver the SDK's own JSON mapping, which is private to this package. */
object Codec {
    fun decode(schema: String, value: JsonNode): Any {
        val type =
            when (schema) {
                "Sandbox", "Process", "ReplSession" -> "${schema}Info"
                "ExecResult" -> "CommandResult"
                "Logs" -> "ProcessLogs"
                "Entry" -> "FileEntry"
                else -> schema
            }
        return Json.convert(value, Class.forName("dev.emberpod.$type"))
    }

    fun encode(value: Any): ByteArray = Json.write(value)
}
