import { ConflictError } from "./errors.js";
import { type Delivered, EventStream } from "./event-stream.js";
import type * as Api from "./generated/api.js";
import { byOffset, type Listing, type ListOptions, list } from "./pages.js";
import { pollDelay } from "./retry.js";
import { type CallOptions, callOf, type Options, Resource } from "./transport.js";

export type BuildEvent = Delivered<Api.TemplateLogEvent>;
type LogOptions = Options<"readTemplateLog", "follow">;

export class Templates extends Resource {
  /** Starts its build, for which `wait` waits. */
  create(name: string, options: Options<"createTemplate", "name"> = {}): Promise<Api.Template> {
    return this.api.call("createTemplate", [], { ...options, name });
  }

  list(options: ListOptions<"listTemplates"> = {}): Listing<Api.Template> {
    return list(this.api, "listTemplates", [], options, (page) => byOffset(page.templates, page));
  }

  get(name: string, options: CallOptions = {}): Promise<Api.Template> {
    return this.api.call("getTemplate", [name], options);
  }

  /** Builds it from a new recipe. */
  replace(name: string, fields: Options<"replaceTemplate">): Promise<Api.Template> {
    return this.api.call("replaceTemplate", [name], fields);
  }

  update(name: string, fields: Options<"updateTemplate">): Promise<Api.Template> {
    return this.api.call("updateTemplate", [name], fields);
  }

  rebuild(name: string, options: CallOptions = {}): Promise<Api.Template> {
    return this.api.call("rebuildTemplate", [name], options);
  }

  async delete(name: string, options: CallOptions = {}): Promise<void> {
    await this.api.call("deleteTemplate", [name], options);
  }

  logs(name: string, options: LogOptions = {}): Promise<Api.TemplateLog> {
    return this.api.call("readTemplateLog", [name], options);
  }

  /** The latest build's log as it grows, and then its end. */
  follow(name: string, options: LogOptions = {}): EventStream<BuildEvent> {
    const call = callOf("readTemplateLog", [name], { ...options, follow: true });
    return new EventStream(this.api, call, { last: "end" });
  }

  /** Gives the template once its latest build has succeeded, and throws if that fails. */
  async wait(name: string, options: CallOptions = {}): Promise<Api.Template> {
    // Polls, since only its builder and the admins may follow a log.
    for (let attempt = 0; ; attempt++) {
      const template = await this.get(name, options);
      const build = template.latest_build;
      if (!build || build.status === "succeeded") return template;
      if (build.status === "failed") {
        throw new ConflictError(`the build of ${name} failed: ${build.error?.message}`, {
          status: 409,
          code: "TEMPLATE_NOT_READY",
        });
      }
      await pollDelay(attempt, options.signal);
    }
  }
}
