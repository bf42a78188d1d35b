import { type Command, type CommandEvent, executeFields, type RunOptions } from "./commands.js";
import { EventStream } from "./event-stream.js";
import type * as Api from "./generated/api.js";
import { byCursor, byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { type CallOptions, callOf, type Options, Resource } from "./transport.js";

export type AgentSessionOptions = Options<"agentSessionCreate", "sandbox" | "mcp_servers"> & {
  sandbox?: Api.CreateRequest | undefined;
  mcp_servers?: Api.McpServerRequest[] | undefined;
};

export class AgentSessionTools extends Resource {
  async register(
    id: string,
    fields: Options<"agentSessionRegisterTool">,
  ): Promise<Api.AgentSessionTool> {
    return (await this.api.call("agentSessionRegisterTool", [id], fields)).tool;
  }

  list(id: string, options: CallOptions = {}): Promise<Api.AgentSessionToolList> {
    return this.api.call("agentSessionListTools", [id], options);
  }

  call(
    id: string,
    name: string,
    options: Options<"agentSessionCallTool", "name"> = {},
  ): Promise<Api.AgentSessionToolResult> {
    return this.api.call("agentSessionCallTool", [id], { ...options, name });
  }

  async remove(id: string, name: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("agentSessionRemoveTool", [id, name], options);
  }
}

/** All of the organization's sessions, for its admins. */
export class AgentSessionAdmin extends Resource {
  list(options: ListOptions<"adminAgentSessionList"> = {}): Listing<Api.AgentSession> {
    return list(this.api, "adminAgentSessionList", [], options, (page) =>
      byOffset(page.sessions, page),
    );
  }

  summary(options: CallOptions = {}): Promise<Api.AgentSessionSummary> {
    return this.api.call("adminAgentSessionSummary", [], options);
  }

  get(id: string, options: CallOptions = {}): Promise<Api.AgentSessionDetail> {
    return this.api.call("adminAgentSessionGet", [id], options);
  }

  events(
    id: string,
    options: ListOptions<"adminAgentSessionEvents"> = {},
  ): Listing<Api.AgentSessionEvent> {
    return list(this.api, "adminAgentSessionEvents", [id], options, (page) =>
      byOffset(page.events, page),
    );
  }

  cancel(id: string, options: CallOptions = {}): Promise<Api.AgentSessionCancelled> {
    return this.api.call("adminAgentSessionCancel", [id], options);
  }
}

/** Work with a budget and a history, which can outlast any one sandbox. */
export class AgentSessions extends Resource {
  readonly tools = new AgentSessionTools(this.api);
  readonly admin = new AgentSessionAdmin(this.api);

  /** It has no sandbox until `start`. */
  async create(options: AgentSessionOptions = {}): Promise<Api.AgentSession> {
    return (await this.api.call("agentSessionCreate", [], options)).session;
  }

  list(options: ListOptions<"agentSessionList"> = {}): Listing<Api.AgentSession> {
    return list(this.api, "agentSessionList", [], options, (page) => byOffset(page.sessions, page));
  }

  async get(id: string, options: CallOptions = {}): Promise<Api.AgentSession> {
    return (await this.api.call("agentSessionGet", [id], options)).session;
  }

  async start(id: string, options: CallOptions = {}): Promise<Api.AgentSession> {
    return (await this.api.call("agentSessionStart", [id], options)).session;
  }

  run(id: string, command: Command, options: RunOptions = {}): Promise<Api.ExecResult> {
    return this.api.call("agentSessionExecute", [id], executeFields(command, options));
  }

  stream(id: string, command: Command, options: RunOptions = {}): EventStream<CommandEvent> {
    const fields = { ...executeFields(command, options), stream: true };
    return new EventStream(this.api, callOf("agentSessionExecute", [id], fields), { last: "exit" });
  }

  async updateContext(
    id: string,
    fields: Options<"agentSessionUpdateContext">,
  ): Promise<Api.AgentSession> {
    return (await this.api.call("agentSessionUpdateContext", [id], fields)).session;
  }

  files(id: string, options: ListOptions<"agentSessionFiles"> = {}): Listing<Api.Entry> {
    return list(this.api, "agentSessionFiles", [id], options, (page) =>
      byCursor(page.files, page.pagination),
    );
  }

  events(
    id: string,
    options: ListOptions<"agentSessionEvents"> = {},
  ): Listing<Api.AgentSessionEvent> {
    return list(this.api, "agentSessionEvents", [id], options, (page) =>
      byOffset(page.events, page),
    );
  }

  reattach(
    id: string,
    options: Options<"agentSessionReattach"> = {},
  ): Promise<Api.AgentSessionAttachment> {
    return this.api.call("agentSessionReattach", [id], options);
  }

  /** Moves it to a fresh sandbox. */
  async rotate(id: string, options: Options<"agentSessionRotate"> = {}): Promise<Api.AgentSession> {
    return (await this.api.call("agentSessionRotate", [id], options)).session;
  }

  async pause(id: string, options: CallOptions = {}): Promise<Api.AgentSession> {
    return (await this.api.call("agentSessionPause", [id], options)).session;
  }

  async resume(id: string, options: CallOptions = {}): Promise<Api.AgentSession> {
    return (await this.api.call("agentSessionResume", [id], options)).session;
  }

  /** Gives its commands time to finish, unlike `cancel`. */
  async stop(id: string, options: CallOptions = {}): Promise<Api.AgentSession> {
    return (await this.api.call("agentSessionStop", [id], options)).session;
  }

  async cancel(id: string, options: CallOptions = {}): Promise<Api.AgentSession> {
    return (await this.api.call("agentSessionCancel", [id], options)).session;
  }

  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("agentSessionDelete", [id], options);
  }
}
