import type { CommandEvent } from "./commands.js";
import { EmberpodError, ignoring } from "./errors.js";
import type { FlatClient } from "./flat-client.js";
import type * as Api from "./generated/api.js";

export interface AgentRunnerOptions {
  sandbox: FlatClient;
  /** The agent and its commands can read it. Leave it out to use a bound secret, which they cannot. */
  anthropicApiKey?: string | undefined;
}

export interface AgentTask {
  prompt: string;
  /** Added to Claude Code's own. */
  systemPrompt?: string | undefined;
  maxTurns?: number | undefined;
  model?: string | undefined;
  /** What it may use besides reading and editing files. @default ["Bash"] */
  allowedTools?: string[] | undefined;
  workingDir?: string | undefined;
  env?: Record<string, string> | undefined;
  /** In milliseconds. @default 1800000 */
  timeout?: number | undefined;
  /** The id of a sandbox to work in, or the fields of a new one. */
  sandbox?: string | Api.CreateRequest | undefined;
  onEvent?: ((event: AgentEvent) => void | Promise<void>) | undefined;
  signal?: AbortSignal | undefined;
}

/** A line of Claude Code's `stream-json` output. */
export interface AgentEvent {
  type: string;
  [field: string]: unknown;
}

export interface AgentRun {
  sandboxId: string;
  events: AgentEvent[];
  /** Its last words, if it came to an end. */
  result: string | undefined;
  exitCode: number;
  stderr: string;
}

const DEFAULT_TIMEOUT_MS = 1_800_000;
/** How long a new sandbox outlives its task's timeout. */
const SPARE_SECONDS = 60;
const PROGRAM_MISSING = 127;
/** A run is kept in memory, and any code in the sandbox can add to it. */
const MOST_CHARACTERS = 256 << 20;
const MOST_EVENTS = 100_000;

function commandFor(task: AgentTask): string[] {
  const options = {
    "output-format": "stream-json",
    "permission-mode": "acceptEdits",
    allowedTools: (task.allowedTools ?? ["Bash"]).join(","),
    "append-system-prompt": task.systemPrompt,
    "max-turns": task.maxTurns,
    model: task.model,
  };
  const given = Object.entries(options).filter(([, value]) => value !== undefined && value !== "");
  return ["claude", "--print", "--verbose", ...given.map(([name, value]) => `--${name}=${value}`)];
}

function eventIn(line: string): AgentEvent {
  try {
    const event = JSON.parse(line);
    if (typeof event.type === "string") return event;
  } catch {}
  return { type: "text", text: line };
}

const tooMuch = (limit: string) => new EmberpodError(`the agent wrote more than ${limit}`);

async function gather(
  output: AsyncIterable<CommandEvent>,
  run: AgentRun,
  task: AgentTask,
): Promise<void> {
  let unfinished = "";
  let characters = 0;
  for await (const piece of output) {
    if ("data" in piece) characters += piece.data.length;
    if (characters > MOST_CHARACTERS) throw tooMuch(`${MOST_CHARACTERS} characters`);
    if (piece.type === "stderr") run.stderr += piece.data;
    if (piece.type === "exit") run.exitCode = piece.code;
    if (piece.type !== "stdout" && piece.type !== "exit") continue;
    const lines = (piece.type === "exit" ? "\n" : piece.data).split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? "";
    for (const event of lines.filter((line) => line.trim()).map(eventIn)) {
      if (run.events.push(event) > MOST_EVENTS) throw tooMuch(`${MOST_EVENTS} events`);
      if (event.type === "result" && typeof event.result === "string") run.result = event.result;
      await task.onEvent?.(event);
    }
  }
}

/** Runs Claude Code, which the sandbox's image must have, on a task. */
export class AgentRunner {
  readonly #client: FlatClient;
  readonly #key: string | undefined;

  constructor({ sandbox, anthropicApiKey }: AgentRunnerOptions) {
    this.#client = sandbox;
    this.#key = anthropicApiKey?.trim();
  }

  /** Leaves the sandbox running, unless it made one and then threw. */
  async run(task: AgentTask): Promise<AgentRun> {
    if (typeof task.sandbox === "string") return this.#runIn(task.sandbox, task);
    const { sandbox_id: id } = await this.#client.create({
      timeout_seconds: Math.ceil((task.timeout ?? DEFAULT_TIMEOUT_MS) / 1000) + SPARE_SECONDS,
      ...task.sandbox,
      signal: task.signal,
    });
    try {
      return await this.#runIn(id, task);
    } catch (error) {
      await this.#client.stop(id).catch(() => {});
      throw error;
    }
  }

  /** Stops the sandbox however the task ends. */
  async runAndCleanup(task: AgentTask): Promise<AgentRun> {
    let id = typeof task.sandbox === "string" ? task.sandbox : undefined;
    try {
      const run = await this.run(task);
      id = run.sandboxId;
      return run;
    } finally {
      if (id) await this.#client.stop(id).catch(ignoring("SANDBOX_NOT_FOUND"));
    }
  }

  async #runIn(sandboxId: string, task: AgentTask): Promise<AgentRun> {
    const run: AgentRun = { sandboxId, events: [], result: undefined, exitCode: -1, stderr: "" };
    const output = this.#client.executeStream(sandboxId, {
      command: commandFor(task),
      // As input, it cannot be taken for an option, and may be longer than an argument.
      stdin: task.prompt,
      working_dir: task.workingDir,
      env: {
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
        ...(this.#key ? { ANTHROPIC_API_KEY: this.#key } : {}),
        ...task.env,
      },
      timeout: task.timeout ?? DEFAULT_TIMEOUT_MS,
      signal: task.signal,
    });
    try {
      await gather(output, run, task);
    } catch (error) {
      // Otherwise the agent would go on working, and spending, with nobody listening.
      const { executionId } = output;
      if (executionId) await this.#client.kill(sandboxId, executionId).catch(() => {});
      throw error;
    }
    if (run.exitCode === PROGRAM_MISSING && run.events.length === 0) {
      throw new EmberpodError(
        "the sandbox has no `claude`. On a local stack, run `emberpod toolkit install claude-code`",
        { code: "PROGRAM_MISSING" },
      );
    }
    return run;
  }
}
