import type * as Api from "./generated/api.js";
import { type CallOptions, type Options, Resource, SandboxResource } from "./transport.js";

export class Tunnels extends SandboxResource {
  /** Gives a port of the sandbox a URL. */
  create(port: number, options: Options<"createTunnel", "port"> = {}): Promise<Api.Tunnel> {
    return this.api.call("createTunnel", [this.sandboxId], { ...options, port });
  }

  async list(options: CallOptions = {}): Promise<Api.Tunnel[]> {
    return (await this.api.call("listTunnels", [this.sandboxId], options)).tunnels;
  }

  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("deleteTunnel", [this.sandboxId, id], options);
  }
}

/** Which hosts one sandbox may reach. */
export class SandboxEgress extends SandboxResource {
  get(options: CallOptions = {}): Promise<Api.EgressPolicy> {
    return this.api.call("getEgressPolicy", [this.sandboxId], options);
  }

  set(fields: Options<"setEgressPolicy">): Promise<Api.EgressPolicy> {
    return this.api.call("setEgressPolicy", [this.sandboxId], fields);
  }
}

/** Which hosts the organization's sandboxes may reach. */
export class Egress extends Resource {
  get(options: CallOptions = {}): Promise<Api.OrganizationEgressPolicy> {
    return this.api.call("getOrganizationEgressPolicy", [], options);
  }

  set(fields: Options<"setOrganizationEgressPolicy">): Promise<Api.OrganizationEgressPolicy> {
    return this.api.call("setOrganizationEgressPolicy", [], fields);
  }

  delete(options: CallOptions = {}): Promise<Api.OrganizationEgressPolicy> {
    return this.api.call("deleteOrganizationEgressPolicy", [], options);
  }
}
