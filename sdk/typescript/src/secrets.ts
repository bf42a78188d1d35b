import type * as Api from "./generated/api.js";
import { byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { type CallOptions, type Options, Resource, SandboxResource } from "./transport.js";

/** No call gives a value back. */
export class Secrets extends Resource {
  async create(
    name: string,
    value: string,
    options: Options<"createSecret", "name" | "value"> = {},
  ): Promise<Api.Secret> {
    return (await this.api.call("createSecret", [], { ...options, name, value })).secret;
  }

  async update(
    name: string,
    value: string,
    options: Options<"updateSecret", "value"> = {},
  ): Promise<Api.Secret> {
    return (await this.api.call("updateSecret", [name], { ...options, value })).secret;
  }

  list(options: ListOptions<"listSecrets"> = {}): Listing<Api.Secret> {
    return list(this.api, "listSecrets", [], options, (page) => byOffset(page.secrets, page));
  }

  async delete(name: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("deleteSecret", [name], options);
  }

  accessLog(options: ListOptions<"listSecretAccesses"> = {}): Listing<Api.SecretAccess> {
    return list(this.api, "listSecretAccesses", [], options, (page) =>
      byOffset(page.accesses, page),
    );
  }
}

export class SandboxSecrets extends SandboxResource {
  /** Gives secrets to the sandbox's later commands, and returns their names. */
  async inject(names: string[] | "all", options: CallOptions = {}): Promise<string[]> {
    const which = names === "all" ? { all: true } : { secrets: names };
    return (await this.api.call("injectSecrets", [this.sandboxId], { ...options, ...which }))
      .injected;
  }
}
