import type { ChatCompletionFunctionTool } from "openai/resources/chat/completions";
import type { FunctionTool } from "openai/resources/responses/responses";
import type { Sandbox } from "../sandbox.js";
import { plainText } from "../tool-actions.js";
import { sandboxTools, type Tool } from "./tools.js";

/** Function calling with the `openai` package: Chat Completions and Responses. */
export class SandboxToolkit {
  readonly #tools: Tool[];

  constructor(sandbox: Sandbox) {
    this.#tools = sandboxTools(sandbox);
  }

  chatTools(): ChatCompletionFunctionTool[] {
    return this.#tools.map(({ name, description, schema }) => ({
      type: "function",
      function: { name, description, parameters: schema },
    }));
  }

  responseTools(): FunctionTool[] {
    return this.#tools.map(({ name, description, schema }) => ({
      type: "function",
      name,
      description,
      parameters: schema,
      strict: false,
    }));
  }

  /** Carries out a model's call, and gives the text to answer it with. */
  async call(
    name: string,
    input: string,
    options: { signal?: AbortSignal | undefined } = {},
  ): Promise<string> {
    const tool = this.#tools.find((each) => each.name === name);
    if (tool) return plainText(await tool.call(input, options));
    return `Error: there is no tool ${name}, only ${this.#tools.map((each) => each.name).join(", ")}`;
  }
}
