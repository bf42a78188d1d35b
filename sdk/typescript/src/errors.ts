import type * as Api from "./generated/api.js";
import { STATUSES } from "./generated/tables.js";

export interface ErrorFacts {
  status?: number | undefined;
  code?: string | undefined;
  requestId?: string | undefined;
  details?: Api.ErrorDetails | undefined;
  retryAfterMs?: number | undefined;
  cause?: unknown;
}

/** The base of every error of the SDK. */
export class EmberpodError extends Error {
  override name = "EmberpodError";
  /** Absent if no server answered. */
  readonly status: number | undefined;
  /** Absent if the reply was not the API's own, such as a proxy's page. */
  readonly code: Api.ErrorCode | (string & {}) | undefined;
  readonly requestId: string | undefined;
  readonly details: Api.ErrorDetails & Record<string, unknown>;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, facts: ErrorFacts = {}) {
    super(message, facts.cause === undefined ? {} : { cause: facts.cause });
    this.status = facts.status;
    this.code = facts.code;
    this.requestId = facts.requestId;
    this.details = facts.details ?? {};
    this.retryAfterMs = facts.retryAfterMs;
  }
}

/** 400 or 413, or an argument that could not be sent. */
export class ValidationError extends EmberpodError {
  override name = "ValidationError";
}

/** 401, or no usable key. */
export class AuthenticationError extends EmberpodError {
  override name = "AuthenticationError";
}

/** 403. */
export class PermissionError extends EmberpodError {
  override name = "PermissionError";
}

/** 404. */
export class NotFoundError extends EmberpodError {
  override name = "NotFoundError";
}

/** 409. */
export class ConflictError extends EmberpodError {
  override name = "ConflictError";
}

/** 429. */
export class RateLimitError extends EmberpodError {
  override name = "RateLimitError";
}

/** 5xx. */
export class ServerError extends EmberpodError {
  override name = "ServerError";
}

/** Any other status, or a reply that cannot be used. */
export class ApiError extends EmberpodError {
  override name = "ApiError";
}

/** No answer, or only a part of one. */
export class ConnectionError extends EmberpodError {
  override name = "ConnectionError";
}

const KINDS: Record<number, typeof EmberpodError> = {
  400: ValidationError,
  401: AuthenticationError,
  403: PermissionError,
  404: NotFoundError,
  409: ConflictError,
  413: ValidationError,
  429: RateLimitError,
};

/** From the API's description of an error. A stream gives no status, so the code's own is used. */
export function errorFrom(error: Partial<Api.Error>, facts: ErrorFacts = {}): EmberpodError {
  const status = facts.status ?? STATUSES[error.code ?? ""] ?? 500;
  const Kind = KINDS[status] ?? (status >= 500 ? ServerError : ApiError);
  return new Kind(error.message ?? `the server answered with HTTP status ${status}`, {
    ...facts,
    status,
    code: error.code,
    requestId: error.request_id ?? facts.requestId,
    details: error.details,
  });
}

function describedIn(body: string): Partial<Api.Error> {
  try {
    const { error } = JSON.parse(body);
    return typeof error.code === "string" && typeof error.message === "string" ? error : {};
  } catch {
    return {};
  }
}

function waitAskedBy(response: Response): number | undefined {
  const value = response.headers.get("retry-after") ?? "";
  const wait = /^[\d.]+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - Date.now();
  return Number.isNaN(wait) ? undefined : Math.max(wait, 0);
}

export function factsOf(response: Response): ErrorFacts {
  return {
    status: response.status,
    requestId: response.headers.get("x-request-id") ?? undefined,
    retryAfterMs: waitAskedBy(response),
  };
}

export async function refusalIn(response: Response): Promise<EmberpodError> {
  return errorFrom(describedIn(await response.text().catch(() => "")), factsOf(response));
}

/** For `catch`. It goes by the code, since a proxy's 404 says nothing of a sandbox. */
export function ignoring(...codes: Api.ErrorCode[]): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof EmberpodError && codes.some((code) => code === error.code))) throw error;
  };
}
