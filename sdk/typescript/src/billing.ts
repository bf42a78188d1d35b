import type * as Api from "./generated/api.js";
import { type Listing, type ListOptions, list } from "./pages.js";
import { type CallOptions, type Options, Resource } from "./transport.js";

export class Usage extends Resource {
  current(options: CallOptions = {}): Promise<Api.CurrentUsage> {
    return this.api.call("getCurrentUsage", [], options);
  }

  history(options: Options<"getUsageHistory"> = {}): Promise<Api.UsageHistory> {
    return this.api.call("getUsageHistory", [], options);
  }

  prices(options: CallOptions = {}): Promise<Api.PriceList> {
    return this.api.call("listPrices", [], options);
  }

  /** Also of a sandbox that has ended. */
  cost(sandboxId: string, options: CallOptions = {}): Promise<Api.SandboxCost> {
    return this.api.call("getSandboxCost", [sandboxId], options);
  }
}

export class Billing extends Resource {
  subscription(options: CallOptions = {}): Promise<Api.BillingAccount> {
    return this.api.call("getSubscription", [], options);
  }

  upgrade(fields: Options<"upgradePlan">): Promise<Api.BillingLink> {
    return this.api.call("upgradePlan", [], fields);
  }

  portal(fields: Options<"openBillingPortal">): Promise<Api.BillingLink> {
    return this.api.call("openBillingPortal", [], fields);
  }

  invoices(options: ListOptions<"listInvoices"> = {}): Listing<Api.Invoice> {
    return list(this.api, "listInvoices", [], options, ({ invoices, has_more }) => {
      const last = invoices.at(-1);
      return [invoices, has_more && last ? { starting_after: last.id } : undefined];
    });
  }
}
