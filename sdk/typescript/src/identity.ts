import type * as Api from "./generated/api.js";
import { byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { type CallOptions, type Options, Resource } from "./transport.js";

/** For the calls that need no key, make the client with `apiKey: null`. */
export class Auth extends Resource {
  /** Makes an organization, and gives its admin's key. */
  register(fields: Options<"register">): Promise<Api.Account> {
    return this.api.call("register", [], fields);
  }

  /** Makes an organization whose admin logs in. */
  signUp(fields: Options<"registerWithLogin">): Promise<Api.Login> {
    return this.api.call("registerWithLogin", [], fields);
  }

  /** The `token` of the reply serves as an `apiKey`. */
  logIn(fields: Options<"logIn">): Promise<Api.Login> {
    return this.api.call("logIn", [], fields);
  }

  me(options: CallOptions = {}): Promise<Api.Caller> {
    return this.api.call("getCaller", [], options);
  }

  setPassword(fields: Options<"setPassword">): Promise<Api.Login> {
    return this.api.call("setPassword", [], fields);
  }

  async logOut(options: CallOptions = {}): Promise<void> {
    await this.api.call("logOut", [], options);
  }

  /** Lets a browser open one WebSocket. */
  ticket(options: Options<"createTicket"> = {}): Promise<Api.Ticket> {
    return this.api.call("createTicket", [], options);
  }
}

export class Users extends Resource {
  list(options: ListOptions<"listUsers"> = {}): Listing<Api.User> {
    return list(this.api, "listUsers", [], options, (page) => byOffset(page.users, page));
  }

  update(id: string, fields: Options<"updateUser">): Promise<Api.User> {
    return this.api.call("updateUser", [id], fields);
  }

  async remove(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("removeUser", [id], options);
  }
}

export class Invitations extends Resource {
  create(
    email: string,
    options: Options<"createInvitation", "email"> = {},
  ): Promise<Api.NewInvitation> {
    return this.api.call("createInvitation", [], { ...options, email });
  }

  list(options: ListOptions<"listInvitations"> = {}): Listing<Api.Invitation> {
    return list(this.api, "listInvitations", [], options, (page) =>
      byOffset(page.invitations, page),
    );
  }

  accept(token: string, options: Options<"acceptInvitation", "token"> = {}): Promise<Api.Login> {
    return this.api.call("acceptInvitation", [], { ...options, token });
  }

  async revoke(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("revokeInvitation", [id], options);
  }
}

export class ApiKeys extends Resource {
  /** Only this reply has the key. */
  create(name: string, options: Options<"createApiKey", "name"> = {}): Promise<Api.NewApiKey> {
    return this.api.call("createApiKey", [], { ...options, name });
  }

  list(options: ListOptions<"listApiKeys"> = {}): Listing<Api.ApiKey> {
    return list(this.api, "listApiKeys", [], options, (page) => byOffset(page.api_keys, page));
  }

  async revoke(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("revokeApiKey", [id], options);
  }
}
