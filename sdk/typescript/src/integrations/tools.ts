// The tools that every integration offers, for any framework that has none here.
import { AuthenticationError, ConnectionError, EmberpodError, ValidationError } from "../errors.js";
import { TOOLS } from "../generated/tables.js";
import type { Sandbox } from "../sandbox.js";
import { ACTIONS, failure, type ToolReply } from "../tool-actions.js";

export type { ToolReply };

type Kind = "string" | "integer" | "boolean";

export type ToolSchema = {
  type: "object";
  required: string[];
  properties: Record<string, { type: Kind; description: string }>;
};

export interface Tool {
  name: string;
  description: string;
  schema: ToolSchema;
  /**
   * A failure that the model can mend is a reply. Others, such as the sandbox's end, are thrown.
   * @param input The arguments, which may still be JSON.
   */
  call(input: unknown, options?: { signal?: AbortSignal | undefined }): Promise<ToolReply>;
}

function convert(name: string, kind: Kind, value: unknown): unknown {
  // Models quote numbers and flags.
  const text = typeof value === "object" ? "" : String(value).trim().toLowerCase();
  if (kind === "integer" && /^-?\d{1,15}(\.0*)?$/.test(text)) return Number(text);
  if (kind === "boolean" && /^(true|false)$/.test(text)) return text === "true";
  if (kind === "string" && typeof value === "string" && !/\p{Surrogate}/u.test(value)) return value;
  throw new ValidationError(`${name} must be of the type ${kind}`);
}

function check({ properties, required }: ToolSchema, input: unknown): object {
  const parsed = typeof input === "string" ? JSON.parse(input.trim() || "{}") : (input ?? {});
  if (typeof parsed !== "object" || !parsed || Array.isArray(parsed)) {
    throw new ValidationError("they must be a JSON object");
  }
  const checked: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(parsed)) {
    const kind = properties[name]?.type;
    if (!kind)
      throw new ValidationError(`there is no ${name}, only ${Object.keys(properties).join(", ")}`);
    if (value !== null && value !== undefined) checked[name] = convert(name, kind, value);
  }
  const missing = required.find((name) => !(name in checked));
  if (missing) throw new ValidationError(`${missing} is required`);
  return checked;
}

function isMendable(error: unknown): error is EmberpodError {
  return (
    error instanceof EmberpodError &&
    !(error instanceof ConnectionError || error instanceof AuthenticationError) &&
    error.code !== "SANDBOX_NOT_FOUND" &&
    error.code !== "SANDBOX_NOT_RUNNING"
  );
}

export function sandboxTools(sandbox: Sandbox): Tool[] {
  // Frameworks run a turn's calls at once, and two edits of one file would then lose one.
  let fileCalls: Promise<unknown> = Promise.resolve();
  function inTurn(action: () => Promise<ToolReply>): Promise<ToolReply> {
    const reply = fileCalls.then(action);
    fileCalls = reply.catch(() => {});
    return reply;
  }

  return Object.entries(TOOLS).map(([name, { description, inputSchema }]) => ({
    name,
    description,
    schema: structuredClone(inputSchema) as ToolSchema,
    async call(input, { signal } = {}) {
      let checked: object;
      try {
        checked = check(inputSchema as ToolSchema, input);
      } catch (error) {
        return failure(`bad arguments: ${(error as Error).message}`);
      }
      const act = () => ACTIONS[name as keyof typeof TOOLS](sandbox, checked as never, { signal });
      try {
        return await (name.endsWith("_file") ? inTurn(act) : act());
      } catch (error) {
        if (isMendable(error)) return failure(error.message);
        throw error;
      }
    },
  }));
}
