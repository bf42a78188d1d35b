import { Audit, Rules } from "./access.js";
import { AgentSessions } from "./agent-sessions.js";
import { Artifacts } from "./artifacts.js";
import { Billing, Usage } from "./billing.js";
import { Checkpoints } from "./checkpoints.js";
import { Events, Webhooks } from "./events.js";
import type * as Api from "./generated/api.js";
import { ApiKeys, Auth, Invitations, Users } from "./identity.js";
import { Mcp } from "./mcp.js";
import { Egress } from "./network.js";
import { Queue } from "./queue.js";
import { Sandboxes } from "./sandbox.js";
import { Secrets } from "./secrets.js";
import type { ClientOptions } from "./settings.js";
import { Templates } from "./templates.js";
import { type CallOptions, Transport } from "./transport.js";

export interface RequestOptions extends CallOptions {
  query?: Record<string, unknown> | undefined;
  /** Sent as JSON. */
  body?: unknown;
}

/** One server and one key. It holds nothing that needs closing. */
export class Client {
  readonly url: string;
  readonly #api: Transport;

  constructor(options: ClientOptions = {}) {
    this.#api = new Transport(options);
    this.url = this.#api.url;
  }

  get sandboxes(): Sandboxes {
    return new Sandboxes(this.#api);
  }

  get checkpoints(): Checkpoints {
    return new Checkpoints(this.#api);
  }

  get templates(): Templates {
    return new Templates(this.#api);
  }

  get artifacts(): Artifacts {
    return new Artifacts(this.#api);
  }

  get secrets(): Secrets {
    return new Secrets(this.#api);
  }

  get egress(): Egress {
    return new Egress(this.#api);
  }

  get mcp(): Mcp {
    return new Mcp(this.#api);
  }

  get agentSessions(): AgentSessions {
    return new AgentSessions(this.#api);
  }

  get queue(): Queue {
    return new Queue(this.#api);
  }

  get events(): Events {
    return new Events(this.#api);
  }

  get webhooks(): Webhooks {
    return new Webhooks(this.#api);
  }

  get usage(): Usage {
    return new Usage(this.#api);
  }

  get billing(): Billing {
    return new Billing(this.#api);
  }

  get auth(): Auth {
    return new Auth(this.#api);
  }

  get users(): Users {
    return new Users(this.#api);
  }

  get invitations(): Invitations {
    return new Invitations(this.#api);
  }

  get apiKeys(): ApiKeys {
    return new ApiKeys(this.#api);
  }

  get audit(): Audit {
    return new Audit(this.#api);
  }

  get rules(): Rules {
    return new Rules(this.#api);
  }

  health(options: CallOptions = {}): Promise<Api.Health> {
    return this.#api.call("getHealth", [], options);
  }

  ready(options: CallOptions = {}): Promise<Api.Readiness> {
    return this.#api.call("getReadiness", [], options);
  }

  /**
   * Any JSON route, by its path under `/api/v1`, which you escape.
   * An `idempotencyKey` makes it as safe to repeat as a GET, so give one only where it is taken.
   */
  request<T = unknown>(
    method: string,
    path: string,
    { body, ...options }: RequestOptions = {},
  ): Promise<T> {
    const route = path.trim().replace(/^\/?(api\/v1\/)?/, "/api/v1/");
    return this.#api.json({ ...options, method: method.toUpperCase(), path: route, json: body });
  }
}
