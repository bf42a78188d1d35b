import type * as Api from "./generated/api.js";
import {
  type CallOptions,
  type Options,
  type Reply,
  Resource,
  SandboxResource,
} from "./transport.js";

/** MCP servers that run in the sandbox. */
export class McpServers extends SandboxResource {
  start(fields: Options<"startMcpServer">): Promise<Api.McpServer> {
    return this.api.call("startMcpServer", [this.sandboxId], fields);
  }

  async list(options: CallOptions = {}): Promise<Api.McpServer[]> {
    return (await this.api.call("listMcpServers", [this.sandboxId], options)).servers;
  }

  get(name: string, options: CallOptions = {}): Promise<Api.McpServer> {
    return this.api.call("getMcpServer", [this.sandboxId, name], options);
  }

  logs(name: string, options: Options<"getMcpServerLogs"> = {}): Promise<Api.McpLogs> {
    return this.api.call("getMcpServerLogs", [this.sandboxId, name], options);
  }

  async tools(name: string, options: CallOptions = {}): Promise<Reply<"listMcpTools">["tools"]> {
    return (await this.api.call("listMcpTools", [this.sandboxId, name], options)).tools;
  }

  call(
    server: string,
    tool: string,
    options: Options<"callMcpTool", "name"> = {},
  ): Promise<Api.McpToolResult> {
    return this.api.call("callMcpTool", [this.sandboxId, server], { ...options, name: tool });
  }

  restart(name: string, options: CallOptions = {}): Promise<Api.McpServer> {
    return this.api.call("restartMcpServer", [this.sandboxId, name], options);
  }

  async stop(name: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("stopMcpServer", [this.sandboxId, name], options);
  }
}

export class Mcp extends Resource {
  async presets(options: CallOptions = {}): Promise<Api.McpPreset[]> {
    return (await this.api.call("listMcpPresets", [], options)).presets;
  }
}
