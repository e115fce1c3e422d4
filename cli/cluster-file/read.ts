import { dirname, resolve } from "node:path";
import { quote } from "../../src/lib/problem.ts";
import { UsageError } from "../errors.ts";
import { type Fields, readInput } from "../input.ts";
import { clusterForm, forms } from "../resources/forms.ts";
import { findOne, kinds, titleOf } from "../resources/kinds.ts";
import type { Session } from "../session.ts";
import { type FileKind, fileKinds } from "./kinds.ts";
import { withSecrets } from "./secrets.ts";

export interface FileDocument extends FileKind {
  name: string | undefined;
  /** The body of its `PUT`. */
  fields: Fields;
}

const plainly = (kind: unknown): string => String(kind).toLowerCase().replace(/[-_ ]/g, "");

/** Kubernetes' and kubeadm's documents have an apiVersion, and Rollcall's have none. */
function kindOf({ kind, apiVersion }: Fields): FileKind | undefined {
  return apiVersion === undefined ? fileKinds.find(({ title }) => plainly(title) === plainly(kind)) : undefined;
}

const isKubeadms = ({ apiVersion }: Fields): boolean =>
  /^(kubeadm|kube\w+\.config)\.k8s\.io\//.test(String(apiVersion));

export function isClusterFile(documents: Fields[]): boolean {
  return documents.some(kindOf);
}

function unknownKind({ kind, apiVersion }: Fields, where: string): Error {
  const known = `The kinds are ${fileKinds.map(({ title }) => title).join(", ")}, and kubeadm's own.`;
  if (kind === undefined) return new Error(`${where} has no kind. ${known}`);
  if (apiVersion === undefined) return new Error(`${where} is a ${quote(String(kind))}. ${known}`);
  return new Error(
    `${where} has an apiVersion, which Rollcall's documents do not. Kubernetes objects go in a file that a Manifest names.`,
  );
}

function parseDocument(session: Session, document: Fields, where: string): FileDocument {
  const fileKind = kindOf(document);
  if (!fileKind) throw unknownKind(document, where);
  const { kind, title } = fileKind;
  const { name } = document;
  const isNamed = kind.plural !== undefined;
  if (isNamed && typeof name !== "string" && typeof name !== "number")
    throw new Error(`${where}, a ${title}, has no name.`);
  const readOnly = forms.find((form) => form.kind === kind)?.readOnly ?? ["name"];
  const given = Object.entries(document).filter(([key]) => key !== "kind" && !readOnly.includes(key));
  const fields = withSecrets(Object.fromEntries(given), session.io.env, `${where}, a ${title},`);
  return { ...fileKind, name: isNamed ? String(name) : undefined, fields };
}

/** A manifest's `contentFrom` is relative to the cluster file. */
async function withContent(session: Session, { contentFrom, ...fields }: Fields, filename: string): Promise<Fields> {
  if (contentFrom === undefined) return fields;
  if ("content" in fields) throw new Error("A Manifest has both content and contentFrom. Give only one.");
  return { ...fields, content: await readInput(resolve(dirname(filename), String(contentFrom)), session.io) };
}

async function withKubeadm(
  session: Session,
  { name, fields }: FileDocument,
  kubeadms: Fields[],
  filename: string,
): Promise<Fields> {
  const before = await findOne<Fields>(session, kinds.cluster, name);
  const settings = await clusterForm.fromFile?.([fields, ...kubeadms], before, "apply", { filename, io: session.io });
  session.out.warn(...(settings?.warnings ?? []));
  return settings?.fields ?? fields;
}

/** Also makes the file's cluster the session's. `named` is a cluster that the command line names. */
export async function readClusterFile(
  session: Session,
  given: Fields[],
  filename: string,
  named?: string,
): Promise<FileDocument[]> {
  const documents = given.flatMap((document, index) =>
    isKubeadms(document) ? [] : parseDocument(session, document, `Document ${index + 1}`),
  );
  for (const [title, alike] of Map.groupBy(documents, ({ kind, name }) =>
    kind === kinds.cluster ? "a Cluster" : titleOf(kind, name),
  )) {
    if (alike.length > 1) throw new Error(`The file has ${title} ${alike.length} times. It may have it once.`);
  }
  const cluster = documents.find(({ kind }) => kind === kinds.cluster);
  const kubeadms = given.filter(isKubeadms);
  if (!cluster && kubeadms.length > 0)
    throw new Error("The file has kubeadm's documents, and no Cluster for them to go with.");
  const name = cluster?.name ?? named;
  if (name !== undefined && name !== (named ?? name))
    throw new UsageError(`The file is for ${quote(name)}, not for ${quote(named ?? "")}.`);
  if (name !== undefined) session.useCluster(name);

  for (const document of documents) {
    if (document === cluster) document.fields = await withKubeadm(session, document, kubeadms, filename);
    if (document.kind === kinds.manifest) document.fields = await withContent(session, document.fields, filename);
  }
  return documents;
}
