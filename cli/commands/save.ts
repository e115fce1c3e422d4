import type { Command } from "commander";
import { limits } from "../../src/lib/limits.ts";
import { quote } from "../../src/lib/problem.ts";
import type { CreatedNodes } from "../api/replies.ts";
import { messageOf, UsageError } from "../errors.ts";
import { type Fields, onlyObject, overlay, readInput, readSettings } from "../input.ts";
import { nodePages } from "../node-pages.ts";
import { once, withDryRun, withExamples } from "../options.ts";
import { isStructured } from "../output/structured.ts";
import { type Form, forms } from "../resources/forms.ts";
import { findOne, getOne, type Kind, kindCommand, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";
import { addCreateAdminToken } from "./access.ts";
import { addApplyFile } from "./apply-file.ts";
import { addCreateToken } from "./create-token.ts";
import { addSetNode } from "./node-actions.ts";
import { addSaveManifest } from "./save-manifest.ts";

/** The API has one call for all three. Telling them apart keeps a mistyped name from passing for success. */
const VERBS = {
  create: "make something new",
  set: "change something that exists",
  apply: "make something, or change it if it exists",
};

type Verb = keyof typeof VERBS;

interface SaveOptions extends ChangeOptions {
  filename?: string;
}

async function findBefore(session: Session, verb: Verb, kind: Kind, name?: string): Promise<Fields | undefined> {
  if (verb === "set") return getOne(session, kind, name);
  const before = await findOne<Fields>(session, kind, name);
  if (before && verb === "create")
    throw new Error(`${titleOf(kind, name)} exists. To change it, use \`rollcall set\`.`);
  return before;
}

function filterFields(fields: Fields, isKept: (key: string) => boolean): Fields {
  return Object.fromEntries(Object.entries(fields).filter(([key]) => isKept(key)));
}

/** The body that the command's file and flags make. */
export async function bodyOf(
  session: Session,
  verb: Verb,
  form: Form,
  command: Command,
  { name, before, given: read }: { name: string | undefined; before: Fields | undefined; given?: Fields[] },
): Promise<Fields> {
  const { io } = session;
  const { filename } = command.opts<SaveOptions>();
  const documents = read ?? (await readSettings(filename, io));
  const { fields: file, warnings } = (await form.fromFile?.(documents, before, verb, { filename, io })) ?? {
    fields: onlyObject(documents, filename),
    warnings: [],
  };
  if (name !== undefined && "name" in file && String(file.name) !== name) {
    throw new UsageError(`The file is for ${quote(String(file.name))}, not for ${quote(name)}.`);
  }
  const flags = await form.fromFlags(command, { ...before, ...file }, io);
  const given = overlay(
    filterFields(file, (key) => !form.readOnly.includes(key)),
    flags,
  );
  if (verb === "set" && Object.keys(given).length === 0) throw new UsageError("Give a flag or -f. See --help.");
  session.out.warn(...warnings);
  return { ...filterFields(before ?? {}, (key) => form.carried.includes(key)), ...given };
}

async function save(session: Session, verb: Verb, form: Form, command: Command): Promise<void> {
  const { kind } = form;
  const options = command.opts<SaveOptions>();
  const [name] = command.args;
  const before = await findBefore(session, verb, kind, name);
  const body = await bodyOf(session, verb, form, command, { name, before });
  const reply = await session.change<Fields>({ method: "PUT", path: await pathOf(session, kind, name), body }, options);
  if (Array.isArray(reply?.warnings)) session.out.warn(...reply.warnings);
  session.report(reply, `${titleOf(kind, name)} ${before ? "configured" : "created"}`, options);
  const pending = reply && form.pending?.(reply);
  if (pending) session.out.note(pending);
  const missing = reply && !before && form.missing?.(reply);
  if (missing) session.out.warn(missing);
  if (reply && !before) session.out.note(...(form.advice?.(reply) ?? []));
  if (typeof reply?.secret === "string" && !isStructured(options.output)) {
    session.out.print(`Its signing secret, shown this once: ${reply.secret}`);
  }
}

async function createNodes(session: Session, options: SaveOptions): Promise<void> {
  const { filename = "-" } = options;
  const { bodies, warnings } = nodePages(await readInput(filename, session.io, limits.listingBytes), filename);
  const path = await pathOf(session, kinds.node);
  const pages: CreatedNodes[] = [];
  for (const body of bodies) {
    const call = { method: "POST", path, body, maxBytes: limits.manifestBytes } as const;
    const page = await session.change<CreatedNodes>(call, options).catch((error: unknown) => {
      if (pages.length === 0) throw error;
      throw new Error(
        `${messageOf(error)} ${pages.length} of ${bodies.length} pages were saved. Running this again is harmless.`,
      );
    });
    if (!page) return;
    pages.push(page);
  }
  const reply = {
    items: pages.flatMap(({ items }) => items),
    warnings: [...warnings, ...pages.flatMap((page) => page.warnings)],
  };
  for (const warning of reply.warnings) session.out.warn(warning);
  if (isStructured(options.output)) session.out.printData(reply, options.output);
  else session.out.printAll(reply.items.map(({ name }) => `${titleOf(kinds.node, name)} is pending`));
}

const FILE_FLAG = "-f, --filename <file>";

function withChangeOptions(command: Command): Command {
  return withDryRun(command);
}

function addVerb(program: Command, session: Session, verb: Verb): Command {
  const parent = program.command(verb).description(VERBS[verb]).helpCommand(false);
  for (const form of forms) {
    const command = kindCommand(parent, form.kind);
    if (form.kind.plural) command.argument("<name>");
    form.addFlags(command);
    command.option(FILE_FLAG, "the API's fields, as JSON or YAML; - for stdin. Flags win", once);
    withExamples(withChangeOptions(command), ...form.examples.map((example) => `rollcall ${verb} ${example}`));
    command.action(() => save(session, verb, form, command));
  }
  const manifest = withChangeOptions(kindCommand(parent, kinds.manifest));
  addSaveManifest(manifest, session, verb, (name) => findBefore(session, verb, kinds.manifest, name));
  if (verb !== "set") {
    withChangeOptions(kindCommand(parent, kinds.node, "nodes"))
      .description("records that await their machines")
      .requiredOption(FILE_FLAG, "Node manifests, as JSON or YAML; - for stdin", once)
      .action((options: SaveOptions) => createNodes(session, options));
  }
  return parent;
}

export function addSave(program: Command, session: Session): void {
  const create = addVerb(program, session, "create");
  addCreateToken(create, session);
  addCreateAdminToken(create, session);
  addSetNode(addVerb(program, session, "set"), session);
  addApplyFile(addVerb(program, session, "apply"), session);
}
