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

export function byOffset<T>(
  items: T[],
  { pagination }: { pagination: Api.Pagination },
): [T[], Next] {
  const hasMore = pagination.has_more && items.length > 0;
  return [items, hasMore ? { offset: pagination.offset + items.length } : undefined];
}

export function byCursor<T>(items: T[], page: { next_cursor?: string | undefined }): [T[], Next] {
  return [items, page.next_cursor ? { cursor: page.next_cursor } : undefined];
}

export function list<K extends Operation, T>(
  api: Transport,
  operation: K,
  ids: Ids<K>,
  { pageSize, ...filters }: ListOptions<K>,
  read: (page: Reply<K>) => [T[], Next],
): Listing<T> {
  return new Listing(async function* () {
    for (let position: Next = {}; position; ) {
      const options = { ...filters, ...position, limit: pageSize } as unknown as Options<K>;
      const [items, next] = read(await api.call(operation, ids, options));
      yield* items;
      position = next;
    }
  });
}
