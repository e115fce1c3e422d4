import { z } from "zod";
import { flagValue } from "../../clusters/rules/kubeadm/fields.ts";
import type { NodeFile } from "../../clusters/rules/kubeadm/files.ts";
import { parseDocuments } from "../../lib/documents/index.ts";
import { Problem, quote } from "../../lib/problem.ts";
import { describeIssues } from "../../lib/shape.ts";
import type { Configuration } from "./configuration.ts";
import { configurationOf } from "./configuration.ts";

// The way from one EncryptionConfiguration to another, on which every apiserver can always read all that is stored.

export const ENCRYPTION_FLAG = "encryption-provider-config";

export function encryptionPathOf({ clusterConfiguration }: Configuration): string | undefined {
  return flagValue(clusterConfiguration?.apiServer?.extraArgs, ENCRYPTION_FLAG) || undefined;
}

/** Nothing where encryption is off, or its file is not one of the cluster's. */
export function encryptionFileOf(configuration: Configuration): NodeFile | undefined {
  return configuration.files?.find(({ path }) => path === encryptionPathOf(configuration));
}

const KEY_BYTES = { aescbc: [16, 24, 32], aesgcm: [16, 24, 32], secretbox: [32] };
type Cipher = keyof typeof KEY_BYTES;
const ciphers = Object.keys(KEY_BYTES) as Cipher[];

function cipherShape(cipher: Cipher) {
  const hasLength = (secret: string): boolean =>
    KEY_BYTES[cipher].includes(Math.floor((secret.replace(/=+$/, "").length * 3) / 4));
  const rule = `expected ${KEY_BYTES[cipher].join(" or ")} bytes in base64`;
  const key = z.strictObject({ name: z.string().min(1), secret: z.base64(rule).refine(hasLength, rule) });
  return z.strictObject({ keys: z.array(key).min(1) }).optional();
}

const providerShape = z
  .strictObject({
    identity: z.strictObject({}).optional(),
    ...{ aescbc: cipherShape("aescbc"), aesgcm: cipherShape("aesgcm"), secretbox: cipherShape("secretbox") },
    // The reader leaves every scalar as text.
    kms: z.looseObject({ name: z.string().min(1), cachesize: z.coerce.number().optional() }).optional(),
  })
  .refine((provider) => Object.keys(provider).length === 1, "expected one provider, such as identity: {}");

/** To the apiserver, `secrets.` is `secrets` in the group that has no name. */
const resourceShape = z
  .string()
  .regex(/^(\*\.(\*|[a-z0-9.-]*)|[a-z0-9][a-z0-9.-]*)$/, "expected a resource")
  .transform((name) => (name === "*." ? name : name.replace(/\.$/, "")));

const encryptionShape = z.strictObject({
  apiVersion: z.literal("apiserver.config.k8s.io/v1"),
  kind: z.literal("EncryptionConfiguration"),
  resources: z
    .array(
      z.strictObject({
        resources: z.array(resourceShape).min(1),
        providers: z.array(providerShape).min(1),
      }),
    )
    .min(1),
});

type Provider = z.infer<typeof providerShape>;
export type Encryption = z.infer<typeof encryptionShape>["resources"];

/** Its refusals quote nothing of the file, which holds keys. */
export function parseEncryption(path: string, text: string): Encryption {
  const refuse = (why: string): Problem =>
    new Problem("invalid_request", `${ENCRYPTION_FLAG} names ${path}, which is no EncryptionConfiguration: ${why}`);
  let documents: unknown[];
  try {
    documents = parseDocuments(text);
  } catch (error) {
    if (!(error instanceof Problem)) throw error;
    throw refuse(`it is not valid YAML${/ at line \d+/.exec(error.message)?.[0] ?? ""}.`);
  }
  const parsed = encryptionShape.safeParse(documents[0], {
    error: ({ code }) => (code === "unrecognized_keys" ? "it has a field that is not known" : undefined),
  });
  if (!parsed.success) throw refuse(describeIssues(parsed.error));
  return parsed.data.resources;
}

/** One way to read what is stored. `label` is what etcd's value is marked with. */
interface Key {
  label: string;
  provider: Provider;
}

const PLAIN: Key = { label: "identity", provider: { identity: {} } };

function keysOf(provider: Provider): Key[] {
  if (provider.kms) return [{ label: `kms key '${provider.kms.name}'`, provider }];
  const cipher = ciphers.find((name) => provider[name]);
  if (!cipher) return [PLAIN];
  const keys = provider[cipher]?.keys ?? [];
  return keys.map((key) => ({ label: `${cipher} key ${quote(key.name)}`, provider: { [cipher]: { keys: [key] } } }));
}

const groupOf = (resource: string): string => resource.split(".").slice(1).join(".");

/** The first writes. The apiserver tries a resource's own name, then its group's wildcard, then `*.*`. */
function keysFor(encryption: Encryption, resource: string): Key[] {
  for (const name of [resource, `*.${groupOf(resource)}`, "*.*"]) {
    const entries = encryption.filter(({ resources }) => resources.includes(name));
    if (entries.length > 0) return entries.flatMap(({ providers }) => providers.flatMap(keysOf));
  }
  return [PLAIN];
}

/** Each label once, and each cipher's keys under one provider. */
function providersOf(keys: Key[]): Provider[] {
  const distinct = keys.filter(({ label }, index) => keys.findIndex((key) => key.label === label) === index);
  const byKind = Map.groupBy(distinct, ({ label, provider }) => ciphers.find((name) => provider[name]) ?? label);
  return [...byKind].flatMap(([kind, alike]) => {
    const cipher = ciphers.find((name) => name === kind);
    const providers = alike.map(({ provider }) => provider);
    return cipher ? { [cipher]: { keys: providers.flatMap((provider) => provider[cipher]?.keys ?? []) } } : providers;
  });
}

/** The apiserver refuses a name that an earlier wildcard hides. */
const breadthOf = (resource: string): number => (resource === "*.*" ? 2 : Number(resource.startsWith("*")));

function render(resources: string[], keysOfResource: (resource: string) => Key[]): string {
  const entries = resources
    .toSorted((a, b) => breadthOf(a) - breadthOf(b))
    .map((name) => ({ name, providers: providersOf(keysOfResource(name)) }));
  // A KMS provider may be named in one entry only, so resources that are alike share theirs.
  const alike = Map.groupBy(entries, ({ name, providers }) => JSON.stringify([breadthOf(name), providers]));
  const document = {
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "EncryptionConfiguration",
    resources: [...alike.values()].map((group) => ({
      resources: group.map(({ name }) => name),
      providers: group[0]?.providers,
    })),
  };
  return `${JSON.stringify(document, null, 2)}\n`;
}

export interface EncryptionChange {
  /** The files that every apiserver must have in turn, before it gets the new one. */
  interim: string[];
  /** The resources that may be stored otherwise than the new file would write them. */
  toRewrite: string[];
  /** The new file cannot read all that the old one could, so it comes only after the rewrite. */
  dropsKeys: boolean;
  obstacles: string[];
}

/** Where encryption is off, give an empty list. `unrewritten` is what an earlier rollout left to do. */
export function changeEncryption(before: Encryption, after: Encryption, unrewritten: string[]): EncryptionChange {
  const names = [...new Set([...before, ...after].flatMap(({ resources }) => resources))];
  const keys = (name: string): [Key[], Key[]] => [keysFor(before, name), keysFor(after, name)];
  const newWriters = names.filter((name) => new Set(keys(name).map(([writer]) => writer?.label)).size > 1);
  const losing = names.filter((name) => {
    const [old, wanted] = keys(name);
    return old.some(({ label }) => !wanted.some((key) => key.label === label));
  });
  const reused = names.flatMap((name) => {
    const [old, wanted] = keys(name);
    const isOther = (key: Key, { label, provider }: Key): boolean =>
      key.label === label && !provider.kms && JSON.stringify(key.provider) !== JSON.stringify(provider);
    return wanted.filter((key) => old.some((other) => isOther(key, other))).map(({ label }) => label);
  });
  const readsNew = render(names, (name) => keys(name).flat());
  const writesNew = render(names, (name) => keys(name).reverse().flat());
  return {
    interim: [...(newWriters.length > 0 ? [readsNew] : []), ...(losing.length > 0 ? [writesNew] : [])],
    toRewrite: [...new Set([...unrewritten, ...newWriters, ...losing])],
    dropsKeys: losing.length > 0,
    obstacles: [...new Set(reused)].map(
      (label) =>
        `The ${label} has another secret than before. Stored data names its key, so give the new one a new name.`,
    ),
  };
}

/** `target`, with this file for its encryption. */
export function withEncryptionFile(target: Configuration, file: NodeFile): Configuration {
  const { clusterConfiguration: cluster, files = [] } = target;
  const extraArgs = cluster?.apiServer?.extraArgs?.filter(({ name }) => name !== ENCRYPTION_FLAG) ?? [];
  const apiServer = { ...cluster?.apiServer, extraArgs: [...extraArgs, { name: ENCRYPTION_FLAG, value: file.path }] };
  const others = files.filter(({ path }) => path !== file.path);
  return configurationOf({ ...target, clusterConfiguration: { ...cluster, apiServer }, files: [...others, file] }, []);
}
