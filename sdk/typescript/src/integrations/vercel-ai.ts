import { jsonSchema, type ToolSet, tool } from "ai";
import type { Sandbox } from "../sandbox.js";
import { sandboxTools } from "./tools.js";

/** The `tools` of `generateText`, `streamText` and agents. */
export function createSandboxTools(sandbox: Sandbox): ToolSet {
  const entries = sandboxTools(sandbox).map(({ name, description, schema, call }) => [
    name,
    tool({
      description,
      inputSchema: jsonSchema<unknown>(schema),
      async execute(input, { abortSignal }) {
        const { text, isError } = await call(input, { signal: abortSignal });
        if (isError) throw new Error(text);
        return text;
      },
    }),
  ]);
  return Object.fromEntries(entries);
}
