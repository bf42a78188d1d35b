// Scripted models for the manual's examples. Each makes the calls in SCRIPT, and then says what it was told.
import { BaseChatModel } from "@langchain/core/language_models/chat_models";
import { AIMessage, type BaseMessage, ToolMessage } from "@langchain/core/messages";
import { MockLanguageModelV3 } from "ai/test";

const script: [string, Record<string, unknown>][] = JSON.parse(process.env.SCRIPT as string);

export const languageModel = new MockLanguageModelV3({
  async doGenerate({ prompt }) {
    const told = prompt
      .flatMap((message) => (message.role === "tool" ? message.content : []))
      .flatMap((part) => (part.type === "tool-result" ? part.output : []))
      .map((output) => ["value" in output && output.value, output.type === "error-text"]);
    const [toolName, input] = script[told.length] ?? [];
    return {
      content: [
        toolName
          ? {
              type: "tool-call",
              toolCallId: `call-${told.length}`,
              toolName,
              input: JSON.stringify(input),
            }
          : { type: "text", text: JSON.stringify(told) },
      ],
      finishReason: { unified: toolName ? "tool-calls" : "stop", raw: undefined },
      usage: {
        inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
        outputTokens: { total: 1, text: 1, reasoning: 0 },
      },
      warnings: [],
    };
  },
});

class ScriptedChatModel extends BaseChatModel {
  _llmType() {
    return "scripted";
  }

  override bindTools() {
    return this;
  }

  async _generate(messages: BaseMessage[]) {
    const told = messages
      .filter((message) => ToolMessage.isInstance(message))
      .map(({ content, status }) => [content, status === "error"]);
    const [name, args = {}] = script[told.length] ?? [];
    const tool_calls = name ? [{ id: `call-${told.length}`, name, args }] : [];
    const text = name ? "" : JSON.stringify(told);
    return { generations: [{ text, message: new AIMessage({ content: text, tool_calls }) }] };
  }
}

export const chatModel = new ScriptedChatModel({});
