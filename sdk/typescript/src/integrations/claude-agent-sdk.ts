import {
  createSdkMcpServer,
  type McpSdkServerConfigWithInstance,
  tool,
} from "@anthropic-ai/claude-agent-sdk";
import { z } from "zod";
import type { Sandbox } from "../sandbox.js";
import { sandboxTools } from "./tools.js";

/** An MCP server in this process. Give the agent `tools: []` too: its own act on this machine. */
export function sandboxServer(sandbox: Sandbox): McpSdkServerConfigWithInstance {
  const tools = sandboxTools(sandbox).map(({ name, description, schema, call }) =>
    tool(
      name,
      description,
      (z.fromJSONSchema(schema) as z.ZodObject).shape,
      async (input, extra) => {
        const { text, isError } = await call(input, extra as { signal?: AbortSignal });
        return { content: [{ type: "text", text }], isError };
      },
    ),
  );
  return createSdkMcpServer({ name: "emberpod", tools });
}
