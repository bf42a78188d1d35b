// Derives src/generated/ from the OpenAPI file and the tools' definition, so neither can differ.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";

const at = (path) => new URL(path, import.meta.url);
const readJson = (path) => JSON.parse(readFileSync(at(path), "utf8"));
const spec = readJson("../../../api/openapi.json");
const quote = JSON.stringify;

/** What a reference points at, or the node itself. */
function follow(node) {
  const keys = node?.$ref?.split("/").slice(1);
  return keys ? follow(keys.reduce((parent, key) => parent[key], spec)) : node;
}

function comment({ description, default: value }) {
  const text = [description, value === undefined ? "" : `@default ${quote(value)}`]
    .join(" ")
    .trim();
  return text && `/** ${text.replaceAll("*/", "*\\/")} */\n`;
}

const union = (types) => [...new Set(types)].join(" | ") || "never";

function objectType({ properties, required = [], additionalProperties }) {
  if (!properties) return `{ [key: string]: ${typeOf(additionalProperties ?? {})} }`;
  const members = Object.entries(properties).map(([name, schema]) => {
    const type = required.includes(name)
      ? `: ${typeOf(schema)}`
      : `?: ${typeOf(schema)} | undefined`;
    return `${comment(schema)}${quote(name)}${type};\n`;
  });
  return `{\n${members.join("")}}`;
}

function typeOf(schema) {
  if (schema.allOf) throw new Error("allOf has no translation yet");
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  if ("const" in schema) return quote(schema.const);
  if (schema.enum) return union(schema.enum.map((value) => quote(value)));
  const choices = schema.oneOf ?? schema.anyOf;
  if (choices) return union(choices.map(typeOf));
  const kinds = [schema.type ?? (schema.properties ? "object" : "unknown")].flat();
  return union(
    kinds.map((kind) => {
      if (kind === "object") return objectType(schema);
      if (kind === "array") return `Array<${typeOf(schema.items ?? {})}>`;
      return kind === "integer" ? "number" : kind;
    }),
  );
}

function queryType(parameters) {
  const query = parameters.filter((each) => each.in === "query");
  const property = ({ name, schema, description }) => [name, { description, ...schema }];
  return objectType({
    properties: Object.fromEntries(query.map(property)),
    required: query.filter((each) => each.required).map((each) => each.name),
  });
}

function describe(path, item, method) {
  const operation = item[method];
  const parameters = [...(item.parameters ?? []), ...(operation.parameters ?? [])].map(follow);
  const body = follow(operation.requestBody)?.content["application/json"]?.schema;
  const replies = (mediaType) =>
    Object.entries(operation.responses)
      .filter(([status]) => status.startsWith("2"))
      .flatMap(([, response]) => follow(response).content?.[mediaType]?.schema ?? []);
  return {
    name: operation.operationId,
    route: {
      method: method.toUpperCase(),
      path: item.servers ? path : spec.servers[0].url + path,
      takesJson: Boolean(body),
      takesKey: parameters.some((each) => each.name === "Idempotency-Key"),
    },
    type: `{
      ids: [${path.match(/{\w+}/g)?.map(() => "string") ?? ""}];
      fields: ${body ? typeOf(body) : queryType(parameters)};
      reply: ${union(replies("application/json").map(typeOf))};
      event: ${union(replies("text/event-stream").map((schema) => typeOf(schema.items)))};
    }`,
  };
}

const operations = Object.entries(spec.paths).flatMap(([path, item]) =>
  Object.keys(item)
    .filter((key) => item[key].operationId)
    .map((method) => describe(path, item, method)),
);
const routes = Object.fromEntries(operations.map(({ name, route }) => [name, route]));
const statuses = spec.components.schemas.ErrorCode.anyOf.flatMap((group) =>
  group.enum.map((code) => [code, Number(group.title)]),
);

const tools = readJson("../../tools.json");
const toolArguments = Object.entries(tools).map(
  ([name, tool]) => `${name}: ${typeOf(tool.inputSchema)};`,
);

const types = [
  ...Object.entries(spec.components.schemas).map(
    ([name, schema]) => `${comment(schema)}export type ${name} = ${typeOf(schema)};`,
  ),
  `export interface Operations {${operations.map(({ name, type }) => `${name}: ${type};`).join("\n")}}`,
];
const values = [
  `import type { Operations } from "./api.js";`,
  `type Route = { method: string; path: string; takesJson: boolean; takesKey: boolean };`,
  `export const ROUTES: Record<keyof Operations, Route> = ${quote(routes)};`,
  `export const STATUSES: Record<string, number> = ${quote(Object.fromEntries(statuses))};`,
  `export const TOOLS = ${quote(tools)};`,
  `export interface ToolArguments {${toolArguments.join("\n")}}`,
];

rmSync(at("../dist"), { recursive: true, force: true });
mkdirSync(at("../src/generated"), { recursive: true });
writeFileSync(at("../src/generated/api.ts"), types.join("\n"));
writeFileSync(at("../src/generated/tables.ts"), values.join("\n"));
