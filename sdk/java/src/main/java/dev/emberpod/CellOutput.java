package dev.emberpod;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One output of a cell, as in a notebook file. Its type says which fields are filled.
 *
 * @param outputType {@code stream}, {@code execute_result}, {@code display_data} or {@code error}
 * @param name of a stream, {@code stdout} or {@code stderr}
 * @param text of a stream
 * @param data of a result or a display, by media type, with images in base64
 * @param ename the class of an error
 * @param evalue its message
 */
public record CellOutput(
    String outputType,
    @Nullable String name,
    @Nullable String text,
    Map<String, Object> data,
    Map<String, Object> metadata,
    @Nullable Integer executionCount,
    @Nullable String ename,
    @Nullable String evalue,
    List<String> traceback) {}
