import { Sandbox } from "@emberpod/sdk";
import { SandboxToolkit } from "@emberpod/sdk/openai";
import OpenAI from "openai";

await using sandbox = await Sandbox.create();
const toolkit = new SandboxToolkit(sandbox);
const { completions } = new OpenAI().chat;
const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: "Go" }];

while (messages.at(-1)?.role !== "assistant") {
  const { choices } = await completions.create({
    model: "any",
    messages,
    tools: toolkit.chatTools(),
  });
  for (const { message } of choices) {
    messages.push(message);
    for (const call of message.tool_calls?.filter((each) => each.type === "function") ?? []) {
      const content = await toolkit.call(call.function.name, call.function.arguments);
      messages.push({ role: "tool", tool_call_id: call.id, content });
    }
  }
}
console.log(messages.at(-1)?.content);
