import { readFileSync } from "node:fs";
import { registerHooks } from "node:module";
import { transformSync } from "esbuild";
import "./drizzle-shortcuts.ts";

const ROOT = new URL("../../../", import.meta.url).href;

/** A change to the product's source text, made as it is loaded. */
export interface Edit {
  file: string;
  find: string | RegExp;
  put: string;
}

export interface Product {
  fetch(request: Request, env: object, context: object): Promise<Response>;
  /** The cron triggers. */
  triggers: string[];
  runCron(env: object, trigger: string): Promise<void>;
}

/** The edited files of each copy of the product. A copy's number is in its modules' URLs. */
const copies: Map<string, string>[] = [];
const compiled = new Map<string, string>();

const read = (file: string): string => readFileSync(new URL(file, ROOT), "utf8");

function compile(file: string, source: string): string {
  const loader = (["ts", "tsx", "json"] as const).find((extension) => file.endsWith(`.${extension}`)) ?? "text";
  const options = { loader, format: "esm", jsx: "automatic", jsxImportSource: "hono/jsx" } as const;
  const code = compiled.get(source) ?? transformSync(source, options).code;
  compiled.set(source, code);
  return code;
}

registerHooks({
  resolve(specifier, context, next) {
    const { parentURL = "" } = context;
    const copy = /\?copy=\d+$/.exec(parentURL)?.[0];
    if (!copy || !specifier.startsWith(".")) return next(specifier, context);
    return { url: new URL(specifier, parentURL).href + copy, shortCircuit: true };
  },
  load(url, context, next) {
    const [, file, copy] = /^(.*)\?copy=(\d+)$/.exec(url.slice(ROOT.length)) ?? [];
    if (!file) return next(url, context);
    const source = copies[Number(copy)]?.get(file) ?? read(file);
    return { format: "module", source: compile(file, source), shortCircuit: true };
  },
});

/** Throws if one no longer matches. */
export function applyEdits(edits: Edit[]): Map<string, string> {
  const files = new Map<string, string>();
  for (const { file, find, put } of edits) {
    const parts = (files.get(file) ?? read(file)).split(find);
    if (parts.length !== 2) throw new Error(`${file} has ${find} ${parts.length - 1} times, and not once.`);
    files.set(file, parts.join(put));
  }
  return files;
}

/** A copy of the Worker's code with state of its own, and with these edits. */
export async function loadProduct(edits: Edit[] = []): Promise<Product> {
  const copy = copies.push(applyEdits(edits)) - 1;
  const load = (file: string) => import(`${ROOT}src/${file}?copy=${copy}`);
  const { createApp } = await load("routes/index.ts");
  const { reconcilers, runCron, schedule } = await load("cron/index.ts");
  const { openServices } = await load("db/services.ts");
  const app = createApp(reconcilers);
  return {
    fetch: async (request, env, context) => app.fetch(request, env, context),
    triggers: Object.keys(schedule),
    runCron: async (env, trigger) => runCron(await openServices(env), trigger),
  };
}
