// What each tool of sdk/tools.json does, and what the model then reads. Python's say the same.
import { toBytes, toText } from "./bytes.js";
import type * as Api from "./generated/api.js";
import type { ToolArguments } from "./generated/tables.js";
import type { Sandbox } from "./sandbox.js";
import type { CallOptions } from "./transport.js";

const DEFAULT_TIMEOUT_MS = 120_000;
const MOST_SHOWN = 32_768;
const MOST_ENTRIES = 500;
const MOST_EDITED = 16 << 20;

export interface ToolReply {
  text: string;
  isError: boolean;
}

const success = (text: string): ToolReply => ({ text, isError: false });
export const failure = (text: string): ToolReply => ({ text, isError: true });

/** For frameworks whose results cannot be marked as errors. */
export const plainText = ({ text, isError }: ToolReply): string =>
  isError ? `Error: ${text}` : text;

/** The start and the end of a text of any length. */
class Excerpt {
  #start = "";
  #end = "";
  #length = 0;

  add(text: string): void {
    const room = MOST_SHOWN / 2 - this.#start.length;
    this.#start += text.slice(0, room);
    this.#end = (this.#end + text.slice(room)).slice(-MOST_SHOWN / 2);
    this.#length += text.length;
  }

  toString(): string {
    const leftOut = this.#length - this.#start.length - this.#end.length;
    const gap = leftOut ? `\n[${leftOut} characters left out]\n` : "";
    // The gap may split a surrogate pair, and models' APIs refuse half of one.
    return toText(toBytes(this.#start + gap + this.#end));
  }
}

function withNotes(text: string, ...notes: (string | false)[]): string {
  const lines = text ? [text.replace(/\n$/, "")] : [];
  return [...lines, ...notes.filter(Boolean).map((note) => `[${note}]`)].join("\n");
}

function textOf(output: Api.CellOutput): string {
  if (output.output_type === "stream") return output.text;
  if (output.output_type === "error") {
    return `${output.traceback.join("\n") || `${output.ename}: ${output.evalue}`}\n`;
  }
  return "text/plain" in output.data ? `${output.data["text/plain"]}\n` : "";
}

/** Without a last character that may be incomplete. */
function wholeCharacters(bytes: Uint8Array): Uint8Array {
  const start = bytes.findLastIndex((byte) => byte >> 6 !== 0b10);
  const mayBeCut = start > 0 && bytes.length - start < 4 && (bytes[start] ?? 0) >= 0x80;
  return mayBeCut ? bytes.subarray(0, start) : bytes;
}

function strictText(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

type Actions = {
  [Name in keyof ToolArguments]: (
    sandbox: Sandbox,
    given: ToolArguments[Name],
    options: CallOptions,
  ) => Promise<ToolReply>;
};

export const ACTIONS: Actions = {
  async run_command(sandbox, { command, working_dir, timeout = DEFAULT_TIMEOUT_MS }, options) {
    const output = new Excerpt();
    let ending = "";
    for await (const event of sandbox.stream(command, { ...options, working_dir, timeout })) {
      if ("data" in event) output.add(event.data);
      if (event.type !== "exit") continue;
      ending = `exit code ${event.code}${event.outcome === "exited" ? "" : `, ${event.outcome}`}`;
    }
    return success(withNotes(String(output), ending));
  },

  async run_code(sandbox, { code, language, timeout = DEFAULT_TIMEOUT_MS }, options) {
    const cell = await sandbox.repl.run(code, { ...options, language, timeout });
    const output = new Excerpt();
    for (const each of cell.outputs) output.add(textOf(each));
    const hasImage = cell.outputs.some((each) => "data" in each && "image/png" in each.data);
    const text = withNotes(
      String(output),
      hasImage && "images are not shown: save them to files",
      cell.truncated && "the output was cut",
      cell.status === "timed_out" && "timed out",
      cell.restarted && "the kernel was restarted, and its variables are lost",
    );
    return { text: text || "[no output]", isError: cell.status !== "ok" };
  },

  async read_file({ files }, { path, offset = 0 }, options) {
    const { type, size } = await files.stat(path, options);
    if (type === "file" && offset === 0 && size === 0) return success("[the file is empty]");
    if (type === "file" && (offset < 0 || offset >= size)) {
      return failure(`offset is outside the file, which has ${size} bytes`);
    }
    const part = await files.read(path, { ...options, offset, length: MOST_SHOWN });
    if (part.includes(0)) return failure(`${path} is not text. It has ${size} bytes`);
    if (offset + part.length >= size) return success(toText(part));
    const shown = wholeCharacters(part);
    return success(
      `${toText(shown)}\n[${size} bytes in all; the next offset is ${offset + shown.length}]`,
    );
  },

  async write_file({ files }, { path, content }, options) {
    const written = await files.write(path, content, options);
    return success(`Wrote ${written.size} bytes to ${written.path}`);
  },

  async edit_file({ files }, { path, old_text, new_text, replace_all }, options) {
    if (!old_text) return failure("old_text is empty");
    const { size } = await files.stat(path, options);
    if (size > MOST_EDITED) {
      return failure(`${path} has over ${MOST_EDITED} bytes: edit it with a command`);
    }
    const content = strictText(await files.read(path, options));
    if (content === undefined) return failure(`${path} is not UTF-8: edit it with a command`);
    // Models write line ends as LF, whatever the file has.
    const needsCrlf =
      content.includes("\r\n") &&
      !/(?<!\r)\n/.test(content) &&
      !(old_text + new_text).includes("\r");
    const fitted = (text: string) => (needsCrlf ? text.replaceAll("\n", "\r\n") : text);
    const between = content.split(fitted(old_text));
    const count = between.length - 1;
    if (count === 0) return failure(`old_text is not in ${path}`);
    if (count > 1 && !replace_all) {
      return failure(`old_text occurs ${count} times: give more of it, or set replace_all`);
    }
    const growth = toBytes(fitted(new_text)).length - toBytes(fitted(old_text)).length;
    if (size + count * growth > MOST_EDITED) {
      return failure(`${path} would have over ${MOST_EDITED} bytes: edit it with a command`);
    }
    await files.write(path, between.join(fitted(new_text)), options);
    return success(`Made ${count} replacement${count > 1 ? "s" : ""} in ${path}`);
  },

  async list_files({ files }, { path, depth = 1 }, options) {
    const lines: string[] = [];
    for await (const entry of files.list(path || undefined, {
      ...options,
      depth,
      pageSize: MOST_ENTRIES + 1,
    })) {
      if (lines.length === MOST_ENTRIES) {
        return success(withNotes(lines.join("\n"), "there are more: list a smaller part"));
      }
      lines.push(entry.path + (entry.type === "directory" ? "/" : ` (${entry.size} bytes)`));
    }
    return success(lines.join("\n") || "[the directory is empty]");
  },
};
