import type * as Api from "./generated/api.js";
import { type Options, SandboxResource } from "./transport.js";

export class Git extends SandboxResource {
  clone(url: string, options: Options<"gitClone", "url"> = {}): Promise<Api.GitCloned> {
    return this.api.call("gitClone", [this.sandboxId], { ...options, url });
  }

  commit(
    message: string,
    options: Options<"gitCommit", "message"> = {},
  ): Promise<Api.GitCommitted> {
    return this.api.call("gitCommit", [this.sandboxId], { ...options, message });
  }

  push(options: Options<"gitPush"> = {}): Promise<Api.GitPushed> {
    return this.api.call("gitPush", [this.sandboxId], options);
  }

  pullRequest(
    title: string,
    options: Options<"gitPullRequest", "title"> = {},
  ): Promise<Api.GitPullRequestOpened> {
    return this.api.call("gitPullRequest", [this.sandboxId], { ...options, title });
  }
}
