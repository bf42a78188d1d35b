import type * as Api from "./generated/api.js";
import type { Fields, Ids, Operation, Options, Reply, Transport } from "./transport.js";

type Paging = "limit" | "offset" | "cursor" | "starting_after";

/** An operation's filters, and how many items each request asks for. */
export type ListOptions<K extends Operation, Taken extends keyof Fields<K> = never> = Options<
  K,
  Taken | (Paging & keyof Fields<K>)
> & { pageSize?: number | undefined };

/** Asks for a page only when the iteration reaches it. */
export class Listing<T> implements AsyncIterable<T> {
  readonly #items: () => AsyncIterator<T>;

  constructor(items: () => AsyncIterator<T>) {
    this.#items = items;
  }

  [Symbol.asyncIterator](): AsyncIterator<T> {
    return this.#items();
  }

  async toArray(): Promise<T[]> {
    const all = [];
    for await (const item of this) all.push(item);
    return all;
  }
}

/** The fields that ask for the next page, if there is one. */
type Next = Partial<Record<Paging, string | number>> | undefined;

/** A page's items, the next page's fields and, if it is by offset, where it lies. */
type Page<T> = [T[], Next, Api.Pagination?];

export function byOffset<T>(items: T[], { pagination }: { pagination: Api.Pagination }): Page<T> {
  const hasMore = pagination.has_more && items.length > 0;
  return [items, hasMore ? { offset: pagination.offset + items.length } : undefined, pagination];
}

/** The first of these that an item has tells it from the others. */
const ID_FIELDS = ["id", "process_id", "request_id", "sandbox_id", "name"];

const idOf = (item: unknown) =>
  ID_FIELDS.map((field) => (item as Record<string, unknown>)[field]).find(Boolean);

export function byCursor<T>(items: T[], page: { next_cursor?: string | undefined }): [T[], Next] {
  return [items, page.next_cursor ? { cursor: page.next_cursor } : undefined];
}

export function list<K extends Operation, T>(
  api: Transport,
  operation: K,
  ids: Ids<K>,
  { pageSize, ...filters }: ListOptions<K>,
  read: (page: Reply<K>) => Page<T>,
): Listing<T> {
  return new Listing(async function* () {
    const seen = new Set<unknown>();
    let total = 0;
    for (let position: Next = {}; position; ) {
      const options = { ...filters, ...position, limit: pageSize } as unknown as Options<K>;
      const [items, next, pagination] = read(await api.call(operation, ids, options));
      const removed = total - (pagination?.total ?? 0);
      total -= removed;
      if (removed > 0 && pagination?.offset) {
        // Later items have moved up, into pages that were read already.
        position = { offset: Math.max(0, pagination.offset - removed) };
        continue;
      }
      for (const item of items) {
        const id = pagination && idOf(item);
        if (id && seen.has(id)) continue;
        seen.add(id);
        yield item;
      }
      position = next;
    }
  });
}
