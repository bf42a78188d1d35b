import type * as Api from "./generated/api.js";
import { byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { type CallOptions, type Options, Resource } from "./transport.js";

export class Checkpoints extends Resource {
  list(options: ListOptions<"listCheckpoints"> = {}): Listing<Api.Checkpoint> {
    return list(this.api, "listCheckpoints", [], options, (page) =>
      byOffset(page.checkpoints, page),
    );
  }

  get(id: string, options: CallOptions = {}): Promise<Api.Checkpoint> {
    return this.api.call("getCheckpoint", [id], options);
  }

  clone(
    id: string,
    name: string,
    options: Options<"cloneCheckpoint", "name"> = {},
  ): Promise<Api.Checkpoint> {
    return this.api.call("cloneCheckpoint", [id], { ...options, name });
  }

  /** What changed from the first to the second. */
  diff(
    id: string,
    otherId: string,
    options: ListOptions<"diffCheckpoints"> = {},
  ): Listing<Api.CheckpointDiff["changes"][number]> {
    return list(this.api, "diffCheckpoints", [id, otherId], options, (page) =>
      byOffset(page.changes, page),
    );
  }

  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("deleteCheckpoint", [id], options);
  }
}
