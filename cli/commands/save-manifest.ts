import type { Command } from "commander";
import { limits } from "../../src/lib/limits.ts";
import type { SavedManifest } from "../api/replies.ts";
import { UsageError } from "../errors.ts";
import { readInput } from "../input.ts";
import { once, withExamples } from "../options.ts";
import { kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";

interface ManifestOptions extends ChangeOptions {
  filename?: string;
  fromUrl?: string;
  sha256?: string;
  prune?: true;
}

function checkSource({ filename, fromUrl, sha256 }: ManifestOptions): void {
  if (/^https?:\/\//.test(filename ?? "")) throw new UsageError("Give a URL with --from-url, and its --sha256.");
  if ((filename === undefined) === (fromUrl === undefined)) throw new UsageError("Give either -f or --from-url.");
  if ((fromUrl === undefined) !== (sha256 === undefined)) {
    throw new UsageError("--from-url and --sha256 go together. To get the digest, run: curl -fsSL URL | sha256sum");
  }
}

/** `findBefore` refuses a name that the verb may not be used on. */
export function addSaveManifest(
  command: Command,
  session: Session,
  verb: string,
  findBefore: (name: string) => Promise<object | undefined>,
): void {
  command
    .argument("<name>")
    .option("-f, --filename <file>", "the objects, as JSON or YAML; - for stdin", once)
    .option("--from-url <url>", "have the server fetch them, once", once)
    .option("--sha256 <digest>", "what the file at that URL must hash to", once)
    .option("--prune", "delete the objects that its earlier texts held and this one does not");
  withExamples(command, `rollcall ${verb} manifest ingress -f ingress.yaml`);
  command.action(async (name: string, options: ManifestOptions) => {
    checkSource(options);
    const { filename, fromUrl: url, sha256, prune } = options;
    const body = filename === undefined ? "" : await readInput(filename, session.io);
    const before = await findBefore(name);
    const path = await pathOf(session, kinds.manifest, name);
    const call = { method: "PUT", path, query: { url, sha256, prune }, body, maxBytes: limits.manifestBytes } as const;
    const reply = await session.change<Partial<SavedManifest>>(call, options);
    for (const warning of reply?.warnings ?? []) session.out.warn(warning);
    const summary = `${titleOf(kinds.manifest, name)} ${before ? "configured" : "created"}`;
    session.report(reply, reply?.message ? `${summary}. ${reply.message}` : summary, options);
  });
}
