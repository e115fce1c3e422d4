import { type KeyObject, X509Certificate } from "node:crypto";
import { userInfo } from "node:os";
import { isProblem, poll, segment } from "../api/client.ts";
import type { Identity, Kubeconfig } from "../api/replies.ts";
import type { Session } from "../session.ts";

export const ADMIN_GROUP = "kubeadm:cluster-admins";

export interface SigningOptions {
  user?: string;
  group?: string[];
  ttl?: number;
  timeout: number;
}

export interface Credential {
  user: string;
  /** PEM. */
  key: string;
  certificate: X509Certificate;
  reply: Kubeconfig;
}

async function defaultUser(session: Session): Promise<string> {
  const identity = await (await session.client()).get<Identity>("/v1/whoami").catch((error: unknown) => {
    // An older Worker has no named tokens.
    if (!isProblem(error, "route_not_found")) throw error;
  });
  return identity?.kubernetesUser ?? `rollcall:${userInfo().username}`;
}

async function awaitSigning(session: Session, id: string, timeout: number): Promise<Kubeconfig> {
  const client = await session.client();
  const path = await session.path(`/kubeconfigs/${segment(id)}`);
  const deadline = Date.now() + timeout * 1000;
  for await (const reply of poll(
    () => client.get<Kubeconfig>(path),
    1,
    (text) => session.out.warn(text),
  )) {
    if (reply.status === "signed") return reply;
    if (reply.status === "failed") throw new Error(`The cluster did not sign the request: ${reply.error}`);
    if (Date.now() > deadline) break;
  }
  const cluster = await session.cluster();
  throw new Error(
    `No control-plane node signed the request in ${timeout} s. See: rollcall describe cluster ${cluster}`,
  );
}

function checkedCertificate(pem: string, authority: string, key: KeyObject): X509Certificate {
  const certificate = new X509Certificate(pem);
  if (!certificate.checkPrivateKey(key)) throw new Error("The certificate that came back is for another key.");
  const authorities = authority.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  if (authorities.some((one) => certificate.verify(new X509Certificate(one).publicKey))) return certificate;
  throw new Error("The certificate that came back is not signed by the authority that came with it.");
}

/** Has the cluster certify a new key, which never leaves this machine. */
export async function obtainCredential(session: Session, options: SigningOptions): Promise<Credential> {
  const { user = await defaultUser(session), group = [ADMIN_GROUP] } = options;
  const { newSigningRequest } = await import("./signing-request.ts");
  const { key, request } = await newSigningRequest(user, group.filter(Boolean));
  const body = { request, ttlSeconds: options.ttl };
  const call = { method: "POST", path: await session.path("/kubeconfigs"), body } as const;
  const { id } = await (await session.client()).send<Kubeconfig>(call);
  const reply = await awaitSigning(session, id, options.timeout);
  const certificate = checkedCertificate(reply.certificate ?? "", reply.certificateAuthority ?? "", key);
  return { user, key: key.export({ type: "pkcs8", format: "pem" }).toString(), certificate, reply };
}
