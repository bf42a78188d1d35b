import { platform } from "#platform";
import { type Content, collect } from "./bytes.js";
import { download } from "./download.js";
import type * as Api from "./generated/api.js";
import { byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { type CallOptions, callOf, type Options, Resource, SandboxResource } from "./transport.js";

/** Artifacts that the client sends in parts. `sandbox.artifacts.startUpload` begins one. */
export class ArtifactUploads extends Resource {
  get(id: string, options: CallOptions = {}): Promise<Api.ArtifactUpload> {
    return this.api.call("getArtifactUpload", [id], options);
  }

  /** Parts count from 1, and may be sent in any order. */
  sendPart(
    id: string,
    number: number,
    content: Content,
    options: Options<"uploadArtifactPart"> = {},
  ): Promise<Api.ArtifactPart> {
    return this.api.call("uploadArtifactPart", [id, String(number)], options, content);
  }

  complete(id: string, options: Options<"completeArtifactUpload"> = {}): Promise<Api.Artifact> {
    return this.api.call("completeArtifactUpload", [id], options);
  }

  async abort(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("abortArtifactUpload", [id], options);
  }
}

/** Files that outlive their sandbox. */
export class Artifacts extends Resource {
  readonly uploads = new ArtifactUploads(this.api);

  list(options: ListOptions<"listArtifacts"> = {}): Listing<Api.Artifact> {
    return list(this.api, "listArtifacts", [], options, (page) => byOffset(page.artifacts, page));
  }

  get(id: string, options: CallOptions = {}): Promise<Api.Artifact> {
    return this.api.call("getArtifact", [id], options);
  }

  async read(id: string, options: CallOptions = {}): Promise<Uint8Array> {
    return collect(await this.readStream(id, options));
  }

  async readStream(id: string, options: CallOptions = {}): Promise<ReadableStream<Uint8Array>> {
    // The gateway cuts a damaged artifact short, but cannot check a range that would resume it.
    return download(this.api, callOf("downloadArtifact", [id], options), { resumes: false });
  }

  /** `localPath` changes only once all of it has arrived. */
  async download(id: string, localPath: string, options: CallOptions = {}): Promise<void> {
    await (await platform.disk()).saveFile(localPath, () => this.readStream(id, options));
  }

  /** A URL that needs no key. */
  url(id: string, options: Options<"presignArtifact"> = {}): Promise<Api.ArtifactUrl> {
    return this.api.call("presignArtifact", [id], options);
  }

  async delete(id: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("deleteArtifact", [id], options);
  }
}

export class SandboxArtifacts extends SandboxResource {
  /** Keeps a file of the sandbox. */
  upload(path: string, options: Options<"uploadArtifact", "path"> = {}): Promise<Api.Artifact> {
    return this.api.call("uploadArtifact", [this.sandboxId], { ...options, path });
  }

  /** Go on with `client.artifacts.uploads`. */
  startUpload(
    path: string,
    options: Options<"initiateArtifactUpload", "path"> = {},
  ): Promise<Api.ArtifactUpload> {
    return this.api.call("initiateArtifactUpload", [this.sandboxId], { ...options, path });
  }
}
