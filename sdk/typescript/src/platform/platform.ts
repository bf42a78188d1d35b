import type { Chunks } from "../bytes.js";
import type { Source } from "../upload.js";

/** What differs between Node and the runtimes that have only the web's interfaces. */
export interface Platform {
  fetch(url: string, init: RequestInit): Promise<Response>;
  variable(name: string): string | undefined;
  findLocalStack(): { url: string; key: string };
  disk(): Promise<Disk>;
}

export interface Disk {
  /** Fails at once if the file cannot be read. */
  openFile(path: string): Promise<{ source: Source; mode: string }>;
  saveFile(path: string, open: () => Promise<ReadableStream<Uint8Array>>): Promise<void>;
  pack(directory: string): Promise<() => Chunks>;
  /** Gives the names of the members that were left out. */
  unpack(directory: string, open: () => Promise<ReadableStream<Uint8Array>>): Promise<string[]>;
}
