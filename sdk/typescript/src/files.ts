import { platform } from "#platform";
import { type Content, collect, toBase64, toBytes, toText } from "./bytes.js";
import { type ByteRange, download } from "./download.js";
import { type Delivered, EventStream } from "./event-stream.js";
import type * as Api from "./generated/api.js";
import { byCursor, type Listing, type ListOptions, list } from "./pages.js";
import { type CallOptions, callOf, type Options, SandboxResource } from "./transport.js";

export type WatchEvent = Delivered<Api.WatchEvent>;
type WriteOptions = Options<"uploadFile", "path">;
type ReadOptions = ByteRange & CallOptions;
type PlaceOptions = Options<"moveFile", "source" | "destination">;

/** A sandbox's files. A relative path starts at `/workspace`. */
export class Files extends SandboxResource {
  /** Replaces the file in one step, and makes its directories. A stream is sent as it is read. */
  write(path: string, content: Content, options: WriteOptions = {}): Promise<Api.Written> {
    return this.api.call("uploadFile", [this.sandboxId], { ...options, path }, content);
  }

  /** Up to 1,000 files, by path, in one request. */
  writeMany(
    contents: Record<string, string | Uint8Array>,
    options: CallOptions = {},
  ): Promise<Api.WriteResult> {
    const files = Object.entries(contents).map(([path, content]) => ({
      path,
      content: toBase64(toBytes(content)),
    }));
    return this.api.call("writeFiles", [this.sandboxId], { ...options, files });
  }

  async read(path: string, options: ReadOptions = {}): Promise<Uint8Array> {
    return collect(await this.readStream(path, options));
  }

  async readText(path: string, options: ReadOptions = {}): Promise<string> {
    return toText(await this.read(path, options));
  }

  /** In constant memory. A transfer that is cut resumes, or fails the stream. */
  async readStream(
    path: string,
    { offset, length, ...options }: ReadOptions = {},
  ): Promise<ReadableStream<Uint8Array>> {
    const call = callOf("downloadFile", [this.sandboxId], { ...options, path });
    return download(this.api, call, { offset, length });
  }

  /** Streams a local file in, with its mode. */
  async upload(localPath: string, path: string, options: WriteOptions = {}): Promise<Api.Written> {
    const { source, mode } = await (await platform.disk()).openFile(localPath);
    return this.api.call("uploadFile", [this.sandboxId], { mode, ...options, path }, source);
  }

  /** Streams a file out. `localPath` changes only once all of it has arrived. */
  async download(path: string, localPath: string, options: CallOptions = {}): Promise<void> {
    await (await platform.disk()).saveFile(localPath, () => this.readStream(path, options));
  }

  /** Extracts an uncompressed tar stream into a directory. */
  writeArchive(path: string, archive: Content, options: CallOptions = {}): Promise<Api.Extracted> {
    return this.api.call("uploadArchive", [this.sandboxId], { ...options, path }, archive);
  }

  /** What is in a directory, as a tar stream. */
  async readArchive(path: string, options: CallOptions = {}): Promise<ReadableStream<Uint8Array>> {
    return download(this.api, callOf("downloadArchive", [this.sandboxId], { ...options, path }));
  }

  /** Merges what is in a local directory into one of the sandbox. */
  async uploadDirectory(
    localPath: string,
    path: string,
    options: CallOptions = {},
  ): Promise<Api.Extracted> {
    const pack = await (await platform.disk()).pack(localPath);
    return this.api.call("uploadArchive", [this.sandboxId], { ...options, path }, pack);
  }

  /**
   * Merges what is in a directory into a local one, and writes nothing outside that.
   * `skipped` names the FIFOs, and the links that could lead outside.
   */
  async downloadDirectory(
    path: string,
    localPath: string,
    options: CallOptions = {},
  ): Promise<{ skipped: string[] }> {
    const disk = await platform.disk();
    return { skipped: await disk.unpack(localPath, () => this.readArchive(path, options)) };
  }

  list(path?: string, options: ListOptions<"listFiles", "path"> = {}): Listing<Api.Entry> {
    return list(this.api, "listFiles", [this.sandboxId], { ...options, path }, (page) =>
      byCursor(page.files, page.pagination),
    );
  }

  glob(pattern: string, options: ListOptions<"globFiles", "pattern"> = {}): Listing<Api.Entry> {
    return list(this.api, "globFiles", [this.sandboxId], { ...options, pattern }, (page) =>
      byCursor(page.files, page.pagination),
    );
  }

  stat(path: string, options: CallOptions = {}): Promise<Api.Entry> {
    return this.api.call("statFile", [this.sandboxId], { ...options, path });
  }

  /** Makes its parents too. */
  mkdir(path: string, options: CallOptions = {}): Promise<Api.Made> {
    return this.api.call("makeDirectory", [this.sandboxId], { ...options, path });
  }

  move(source: string, destination: string, options: PlaceOptions = {}): Promise<Api.Placed> {
    return this.api.call("moveFile", [this.sandboxId], { ...options, source, destination });
  }

  copy(source: string, destination: string, options: PlaceOptions = {}): Promise<Api.Placed> {
    return this.api.call("copyFile", [this.sandboxId], { ...options, source, destination });
  }

  async delete(path: string, options: Options<"deleteFile", "path"> = {}): Promise<void> {
    await this.api.call("deleteFile", [this.sandboxId], { ...options, path });
  }

  /** Reports every change after it has resolved. A watch that is cut fails, as it cannot resume. */
  async watch(
    path?: string,
    options: Options<"watchFiles", "path"> = {},
  ): Promise<EventStream<WatchEvent>> {
    const call = callOf("watchFiles", [this.sandboxId], { ...options, path });
    return new EventStream<WatchEvent>(this.api, call, { cannotResume: true }).open();
  }
}
