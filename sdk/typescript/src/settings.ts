import { platform } from "#platform";
import { AuthenticationError, ValidationError } from "./errors.js";

export interface ClientOptions {
  /** By default `EMBERPOD_URL`, else the local stack. */
  url?: string | undefined;
  /** A key or a login's token; by default `EMBERPOD_API_KEY`. `null` is for logging in. */
  apiKey?: string | null | undefined;
  /** How many more attempts a call gets where that is safe. @default 4 */
  maxRetries?: number | undefined;
  /** In place of the global `fetch`. Its timeouts are then yours to lift. */
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined;
}

const filled = (text: string | undefined) => text?.trim() || undefined;

function rootOf(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) {
    throw new ValidationError("the server's URL must be like http://HOST:PORT or https://HOST");
  }
  if (url.username || url.password || url.search) {
    throw new ValidationError("the server's URL must hold no user, password or query");
  }
  return url.origin + url.pathname.replace(/\/+$/, "").replace(/\/api(\/v1)?$/, "");
}

export function findServer(options: ClientOptions): { url: string; key: string | undefined } {
  let url = filled(options.url) ?? filled(platform.variable("EMBERPOD_URL"));
  let key = filled(options.apiKey ?? "") ?? filled(platform.variable("EMBERPOD_API_KEY"));
  // Only without a URL, since the local stack's key must not travel to some other server.
  if (!url) {
    const local = platform.findLocalStack();
    url = local.url;
    key ??= local.key;
  }
  url = rootOf(url);
  if (options.apiKey === null) return { url, key: undefined };
  if (!key) throw new AuthenticationError(`no key for ${url}: set EMBERPOD_API_KEY or apiKey`);
  // Otherwise fetch would refuse the header, and quote it.
  if (/[^!-~]/.test(key))
    throw new AuthenticationError("the key holds a character that no key has");
  return { url, key };
}
