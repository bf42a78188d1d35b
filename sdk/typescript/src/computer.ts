import { fromBase64 } from "./bytes.js";
import { type CallOptions, type Options, type Reply, SandboxResource } from "./transport.js";

export type Screenshot = Omit<Reply<"takeScreenshot">, "image"> & { image: Uint8Array };

/** The sandbox's desktop, which the first call starts. */
export class Computer extends SandboxResource {
  async screenshot(options: Options<"takeScreenshot"> = {}): Promise<Screenshot> {
    const shot = await this.api.call("takeScreenshot", [this.sandboxId], options);
    return { ...shot, image: fromBase64(shot.image) };
  }

  /** Its size, and where the pointer is. */
  screen(options: CallOptions = {}): Promise<Reply<"getScreen">> {
    return this.api.call("getScreen", [this.sandboxId], options);
  }

  async mouse(fields: Options<"useMouse">): Promise<void> {
    await this.api.call("useMouse", [this.sandboxId], fields);
  }

  async keyboard(fields: Options<"useKeyboard">): Promise<void> {
    await this.api.call("useKeyboard", [this.sandboxId], fields);
  }
}
