import { EventStream } from "./event-stream.js";
import type * as Api from "./generated/api.js";
import { byCursor, byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { type CallOptions, callOf, type Options, type Reply, Resource } from "./transport.js";

export type EventOptions = Options<"streamEvents", "type" | "types"> & {
  /** A `*` at the end of one stands for any text. */
  types?: string | string[] | undefined;
};

export class Events extends Resource {
  /** What happens after it has resolved, or after `last_event_id`. It has no end but `close`. */
  async stream({
    types,
    last_event_id,
    ...options
  }: EventOptions = {}): Promise<EventStream<Api.Event>> {
    const call = callOf("streamEvents", [], { ...options, types: types?.toString() });
    return new EventStream(this.api, call, {
      outlivesGateway: true,
      lastEventId: last_event_id,
      convert: (event: Api.Event) => (event.type === "position" ? undefined : event),
    }).open();
  }
}

export class WebhookDeliveries extends Resource {
  list(
    webhookId: string,
    options: ListOptions<"listWebhookDeliveries"> = {},
  ): Listing<Api.WebhookDelivery> {
    return list(this.api, "listWebhookDeliveries", [webhookId], options, (page) =>
      byCursor(page.deliveries, page),
    );
  }

  get(webhookId: string, id: string, options: CallOptions = {}): Promise<Api.WebhookDelivery> {
    return this.api.call("getWebhookDelivery", [webhookId, id], options);
  }

  retry(webhookId: string, id: string, options: CallOptions = {}): Promise<Api.WebhookDelivery> {
    return this.api.call("retryWebhookDelivery", [webhookId, id], options);
  }
}

export class Webhooks extends Resource {
  readonly deliveries = new WebhookDeliveries(this.api);

  /** Only this reply has the `signing_secret`. */
  create(url: string, options: Options<"createWebhook", "url"> = {}): Promise<Api.Webhook> {
    return this.api.call("createWebhook", [], { ...options, url });
  }

  list(options: ListOptions<"listWebhooks"> = {}): Listing<Api.Webhook> {
    return list(this.api, "listWebhooks", [], options, (page) => byOffset(page.webhooks, page));
  }

  get(id: string, options: CallOptions = {}): Promise<Api.Webhook> {
    return this.api.call("getWebhook", [id], options);
  }

  update(id: string, fields: Options<"updateWebhook">): Promise<Api.Webhook> {
    return this.api.call("updateWebhook", [id], fields);
  }

  test(id: string, options: CallOptions = {}): Promise<Reply<"testWebhook">> {
    return this.api.call("testWebhook", [id], options);
  }

  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("deleteWebhook", [id], options);
  }
}
