import { ToolMessage } from "@langchain/core/messages";
import { type StructuredTool, type ToolRunnableConfig, tool } from "@langchain/core/tools";
import type { Sandbox } from "../sandbox.js";
import { plainText } from "../tool-actions.js";
import { sandboxTools as plainTools } from "./tools.js";

/** Tools for LangChain's agents and LangGraph's `ToolNode`. */
export function sandboxTools(sandbox: Sandbox): StructuredTool[] {
  return plainTools(sandbox).map(({ name, description, schema, call }) =>
    tool(
      async (input: unknown, { signal, toolCall }: ToolRunnableConfig) => {
        const reply = await call(input, { signal });
        if (!reply.isError || !toolCall?.id) return plainText(reply);
        return new ToolMessage({
          name,
          tool_call_id: toolCall.id,
          status: "error",
          content: reply.text,
        });
      },
      { name, description, schema },
    ),
  );
}
