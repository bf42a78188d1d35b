import { errorFrom } from "./errors.js";
import type * as Api from "./generated/api.js";
import { byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { pollDelay } from "./retry.js";
import { type CallOptions, Resource } from "./transport.js";

/** Creates that wait for room. */
export class Queue extends Resource {
  list(options: ListOptions<"listRequests"> = {}): Listing<Api.QueuedRequest> {
    return list(this.api, "listRequests", [], options, (page) => byOffset(page.requests, page));
  }

  get(id: string, options: CallOptions = {}): Promise<Api.QueuedRequest> {
    return this.api.call("getRequest", [id], options);
  }

  cancel(id: string, options: CallOptions = {}): Promise<Api.CancelledRequest> {
    return this.api.call("cancelRequest", [id], options);
  }

  /** Gives the sandbox once it runs, or throws what ended the request. */
  async wait(id: string, options: CallOptions = {}): Promise<Api.Sandbox> {
    for (let attempt = 0; ; attempt++) {
      const { response, response_status: status } = await this.get(id, options);
      if (response && "error" in response)
        throw errorFrom(response.error, { status, requestId: id });
      if (response) return response;
      await pollDelay(attempt, options.signal);
    }
  }
}
