import { hash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { z } from "zod";
import { ApiError } from "../api/client.ts";
import { writePrivateFile } from "../files.ts";
import { cacheFolder } from "../install.ts";
import type { Session } from "../session.ts";
import { type Credential, obtainCredential, type SigningOptions } from "./signing.ts";

// kubectl runs its plugin for every command and keeps nothing, so the last credential is kept here.

const API_VERSION = "client.authentication.k8s.io/v1";
/** Half of the shortest life that one can have. */
const RENEW_BEFORE_MS = 5 * 60_000;

const statusShape = z.object({
  expirationTimestamp: z.iso.datetime(),
  clientCertificateData: z.string(),
  clientKeyData: z.string(),
});
type Status = z.infer<typeof statusShape>;

/** Another token may be another person, and gets a file of its own. */
async function cachePath(session: Session, { user, group, ttl }: SigningOptions): Promise<string> {
  const asked = JSON.stringify([(await session.client()).fingerprint, await session.cluster(), user, group, ttl]);
  return join(cacheFolder(session.io.env), "credentials", `${hash("sha256", asked).slice(0, 32)}.json`);
}

export async function cacheCredential(
  session: Session,
  options: SigningOptions,
  { key, certificate }: Credential,
): Promise<Status> {
  const status = {
    expirationTimestamp: certificate.validToDate.toISOString(),
    clientCertificateData: certificate.toString(),
    clientKeyData: key,
  };
  await writePrivateFile(await cachePath(session, options), JSON.stringify(status));
  return status;
}

async function currentStatus(session: Session, options: SigningOptions): Promise<Status> {
  const cached = await readFile(await cachePath(session, options), "utf8")
    .then((text) => statusShape.parse(JSON.parse(text)))
    .catch(() => undefined);
  const left = cached ? Date.parse(cached.expirationTimestamp) - Date.now() : 0;
  if (cached && left > RENEW_BEFORE_MS) return cached;
  try {
    return await cacheCredential(session, options, await obtainCredential(session, options));
  } catch (error) {
    if (cached && left > 0 && error instanceof ApiError && error.isPassing) return cached;
    throw error;
  }
}

export async function printExecCredential(session: Session, options: SigningOptions): Promise<void> {
  session.out.printData(
    { apiVersion: API_VERSION, kind: "ExecCredential", status: await currentStatus(session, options) },
    "json",
  );
}

/** A kubeconfig's `user` that asks the same Rollcall again. It holds no secret: the plugin finds the token as any command does. */
export async function execUser(
  session: Session,
  command: string,
  { user, group = [], ttl }: SigningOptions,
): Promise<object> {
  const { url, deployment, local, state } = session.options;
  const flags = Object.entries({
    cluster: await session.cluster(),
    url: url ?? (deployment || local || state ? undefined : session.io.env.ROLLCALL_URL || undefined),
    deployment,
    state: state && resolve(state),
    user,
    ttl: ttl && `${ttl}s`,
  }).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  const args = [
    "kubeconfig",
    "--credential",
    ...flags,
    ...(local ? ["--local"] : []),
    ...group.map((one) => `--group=${one}`),
  ];
  const installHint = "Put the rollcall command on the PATH, or give its path to: rollcall kubeconfig --exec";
  return { exec: { apiVersion: API_VERSION, command, args, interactiveMode: "Never", installHint } };
}
