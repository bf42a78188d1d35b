import type * as Api from "./generated/api.js";
import { byCursor, byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { type CallOptions, type Options, Resource, SandboxResource } from "./transport.js";

/** Who may do what with one sandbox. */
export class Roles extends SandboxResource {
  list(options: CallOptions = {}): Promise<Api.RoleList> {
    return this.api.call("listRoles", [this.sandboxId], options);
  }

  grant(
    userId: string,
    role: Api.RoleRequest["role"],
    options: CallOptions = {},
  ): Promise<Api.RoleGranted> {
    return this.api.call("grantRole", [this.sandboxId, userId], { ...options, role });
  }

  revoke(userId: string, options: CallOptions = {}): Promise<Api.RoleRevoked> {
    return this.api.call("revokeRole", [this.sandboxId, userId], options);
  }

  setPrivate(isPrivate: boolean, options: CallOptions = {}): Promise<Api.Privacy> {
    return this.api.call("setPrivate", [this.sandboxId], { ...options, private: isPrivate });
  }
}

export class Audit extends Resource {
  list(options: ListOptions<"listAuditEvents"> = {}): Listing<Api.AuditEvent> {
    return list(this.api, "listAuditEvents", [], options, (page) => byCursor(page.events, page));
  }

  summary(sandboxId: string, options: CallOptions = {}): Promise<Api.AuditSummary> {
    return this.api.call("getAuditSummary", [sandboxId], options);
  }
}

/** Security rules, which block or record commands and files. */
export class Rules extends Resource {
  create(fields: Options<"createRule">): Promise<Api.Rule> {
    return this.api.call("createRule", [], fields);
  }

  list(options: ListOptions<"listRules"> = {}): Listing<Api.Rule> {
    return list(this.api, "listRules", [], options, (page) => byOffset(page.rules, page));
  }

  get(id: string, options: CallOptions = {}): Promise<Api.Rule> {
    return this.api.call("getRule", [id], options);
  }

  update(id: string, fields: Options<"updateRule">): Promise<Api.Rule> {
    return this.api.call("updateRule", [id], fields);
  }

  /** Says what the rules would do with a text. */
  test(fields: Options<"testRules">): Promise<Api.RuleTrial> {
    return this.api.call("testRules", [], fields);
  }

  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("deleteRule", [id], options);
  }
}
