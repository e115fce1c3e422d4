import { limits } from "../../src/lib/limits.ts";
import type { FilePlan } from "../api/replies.ts";
import { messageOf } from "../errors.ts";
import type { Fields } from "../input.ts";
import { changeLines } from "../output/changes.ts";
import { indent } from "../output/layout.ts";
import type { Line } from "../output/terminal.ts";
import { kinds, pathOf } from "../resources/kinds.ts";
import type { Session } from "../session.ts";
import type { FileDocument } from "./read.ts";

type Step = FilePlan["items"][number];

const OUTCOMES = { create: "created", change: "configured", none: "unchanged" };

export const stepTitle = ({ kind, name }: Step): string => (name === null ? kind : `${kind}/${name}`);
export const stepSummary = (step: Step): string => `${stepTitle(step)} ${OUTCOMES[step.action]}`;

export async function checkFile(session: Session, documents: FileDocument[]): Promise<FilePlan> {
  const body: Fields = {};
  for (const { kind, field, name, fields } of documents) {
    body[field] = name === undefined || kind === kinds.cluster ? fields : { ...Object(body[field]), [name]: fields };
  }
  const plan = await (await session.client()).send<FilePlan>({
    method: "POST",
    path: await session.path("/check"),
    body,
    maxBytes: limits.clusterFileBytes,
  });
  session.out.warn(...plan.items.flatMap((step) => step.warnings.map((warning) => `${stepTitle(step)}: ${warning}`)));
  return plan;
}

export function planLines({ items }: FilePlan): Line[] {
  const lines = items
    .filter(({ action }) => action !== "none")
    .flatMap((step): Line[] => [
      [{ text: `${stepTitle(step)} would be ${OUTCOMES[step.action]}`, tone: "bold" }],
      ...indent(changeLines(step.changes)),
    ]);
  return lines.length > 0 ? lines : ["Nothing would change."];
}

/** Returns the server's reply. */
export async function saveStep(session: Session, step: Step, documents: FileDocument[]): Promise<Fields> {
  const document = documents.find(({ kind, name }) => kind.name === step.kind && (name ?? null) === step.name);
  if (!document) throw new Error(`The server's plan has ${stepTitle(step)}, which is not in the file.`);
  const { kind, name, fields } = document;
  const { content = "", url, sha256, prune } = fields;
  const query = { url: url?.toString(), sha256: sha256?.toString(), prune: prune === true };
  const request =
    kind === kinds.manifest ? { query, body: String(content), maxBytes: limits.manifestBytes } : { body: fields };
  try {
    return await (await session.client()).send({ method: "PUT", path: await pathOf(session, kind, name), ...request });
  } catch (error) {
    throw new Error(
      `${stepTitle(step)}: ${messageOf(error)} The documents above are saved. Apply the file again to save the rest.`,
    );
  }
}
