import type { Command } from "commander";
import { CNI_MANIFEST } from "../../src/addons/rules/addons.ts";
import { type FileKind, fileKinds } from "../cluster-file/kinds.ts";
import type { Fields } from "../input.ts";
import { outputOption } from "../options.ts";
import { isStructured } from "../output/structured.ts";
import { forms } from "../resources/forms.ts";
import { findOne, getOne, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { Session } from "../session.ts";

async function readAll(session: Session, { kind }: FileKind): Promise<Fields[]> {
  if (kind === kinds.cluster) return [await getOne<Fields>(session, kind, await session.cluster())];
  if (kind.plural) return (await session.client()).list(await pathOf(session, kind));
  return [(await findOne<Fields>(session, kind, undefined)) ?? []].flat();
}

/** Credentials and a manifest's text are never given back. Applying a document without them leaves them as they are. */
function documentOf({ title, kind }: FileKind, saved: Fields): Fields {
  const head = { kind: title, ...(kind.plural && { name: saved.name }) };
  if (kind === kinds.manifest) return { ...head, ...Object(saved.source) };
  const readOnly = forms.find((form) => form.kind === kind)?.readOnly ?? [];
  // A file that is applied again must not lift a pause.
  const settings = Object.entries(saved).filter(
    ([key, value]) => !readOnly.includes(key) && key !== "paused" && value !== null,
  );
  return {
    ...head,
    ...Object.fromEntries(settings),
    ...(kind === kinds.reservedIp && { address: saved.address ?? "auto" }),
  };
}

async function getAll(session: Session, { output }: { output?: string }): Promise<void> {
  const { out } = session;
  const found = (
    await Promise.all(
      fileKinds.map(async (fileKind) => (await readAll(session, fileKind)).map((saved) => ({ fileKind, saved }))),
    )
  ).flat();
  const hasCni = Boolean(found[0]?.saved.cni);
  const own = found.filter(
    ({ fileKind, saved }) => !(hasCni && fileKind.kind === kinds.manifest && saved.name === CNI_MANIFEST),
  );
  for (const [index, { fileKind, saved }] of own.entries()) {
    if (isStructured(output) && index > 0) out.print("---");
    if (isStructured(output)) out.printData(documentOf(fileKind, saved), output);
    else out.print(titleOf(fileKind.kind, fileKind.kind.plural && String(saved.name)));
  }
}

export function addGetAll(get: Command, session: Session): void {
  get
    .command("all")
    .description("what a cluster file can hold; with -o yaml, as such a file")
    .addOption(outputOption().choices(["yaml"]))
    .action((options: { output?: string }) => getAll(session, options));
}
