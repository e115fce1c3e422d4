import type { Services } from "../db/services.ts";
import { stableUrls } from "../endpoints/control-plane-address.ts";
import { Problem, quote } from "../lib/problem.ts";
import { randomHex, toBase64 } from "../lib/secrets/bytes.ts";
import { urlsOf } from "../nodes/rules/publication.ts";
import { findPublishedList } from "../nodes/store/apiserver-lists.ts";
import type { StoredControlPlane } from "./control-plane.ts";
import { readControlPlane, updateControlPlane } from "./control-plane.ts";
import type { CertificateRequest } from "./rules/certificate-requests.ts";
import { requestCertificate } from "./rules/certificate-requests.ts";
import { LOCAL_PROXY } from "./rules/config.ts";
import { readRequested } from "./signing-requests.ts";

export interface Kubeconfig extends CertificateRequest {
  servers: string[];
  stableServers: string[];
}

/** The nodes' own endpoint is on their loopback unless the cluster has a shared one. */
async function withServers(
  { db }: Services,
  { cluster, state }: StoredControlPlane,
  csr: CertificateRequest,
): Promise<Kubeconfig> {
  const endpoint = state.clusterInfo?.endpoint ?? LOCAL_PROXY;
  const shared = /^(127\.|localhost:|\[::1\]:)/.test(endpoint) ? [] : [`https://${endpoint}`];
  const list = (await findPublishedList(db, cluster.name)) ?? { entries: [] };
  const stableServers = shared.length > 0 ? [] : await stableUrls(db, cluster.name, list.entries);
  return { ...csr, servers: [...new Set([...shared, ...urlsOf(list)])], stableServers };
}

/** With a `user`, the request must be for that one, so that the cluster's own audit log shows who acted. */
export async function requestKubeconfig(
  services: Services,
  cluster: string,
  { request, ttlSeconds }: { request: string; ttlSeconds: number },
  user: string | null,
): Promise<Kubeconfig> {
  const asked = { id: randomHex(8), request: toBase64(request), ttlSeconds };
  const { commonNames = [], organisations: groups = [] } = (await readRequested(asked.request)) ?? {};
  if (user !== null && (commonNames.length !== 1 || commonNames[0] !== user)) {
    throw new Problem(
      "wrong_user",
      `This token's kubeconfigs are for the user ${user}. Make that the request's only CN.`,
    );
  }
  const { facts, result } = await updateControlPlane(services, { cluster }, (facts) => {
    facts.events.push({
      reason: "CertificateRequested",
      message: `Asked for a kubeconfig for ${commonNames.map(quote).join(", ") || "an unreadable user"}, good for ${ttlSeconds} seconds.`,
      evidence: { kubeconfig: asked.id, users: commonNames, groups },
    });
    return requestCertificate(facts, asked);
  });
  return withServers(services, facts, result);
}

export async function getKubeconfig(services: Services, cluster: string, id: string): Promise<Kubeconfig> {
  const facts = await readControlPlane(services, { cluster });
  const csr = facts.state.certificateRequests.find((candidate) => candidate.id === id);
  if (csr) return withServers(services, facts, csr);
  throw new Problem("kubeconfig_not_found", `There is no request ${quote(id)}. Each is kept for ten minutes at most.`);
}
