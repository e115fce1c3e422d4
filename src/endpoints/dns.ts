import { tryCloud } from "../clouds/accounts.ts";
import type { Services } from "../db/services.ts";
import { requireFetchable } from "../lib/fetchable.ts";
import { Problem } from "../lib/problem.ts";
import { cloudflareName } from "../providers/cloudflare/dns.ts";
import { saveBinding } from "./bindings.ts";
import { openDnsToken, sealDnsToken } from "./dns-token.ts";
import type { BindingKey } from "./rules/binding.ts";
import type { DnsSpec } from "./rules/dns.ts";
import { type Binding, findBinding } from "./store/bindings.ts";

export function dnsKey(cluster: string): BindingKey<"DNS"> {
  return { cluster, kind: "DNS", name: "" };
}

export interface DnsRequest {
  name: string;
  zoneID: string;
  credentials?: { token: string } | undefined;
  endpoint?: string | null | undefined;
}

/** The name as the request would leave it, once the zone has answered. Nothing is stored. */
export async function checkDns(services: Services, cluster: string, request: DnsRequest): Promise<DnsSpec> {
  const { db, keyring } = services;
  const stored = (await findBinding(db, dnsKey(cluster)))?.spec;
  const { name, zoneID, credentials, endpoint = stored?.endpoint ?? null } = request;
  if (!credentials && stored && endpoint !== stored.endpoint) {
    throw new Problem("invalid_endpoint", "The endpoint can change only together with the credentials. Send both.");
  }
  if (endpoint) requireFetchable(services, "The endpoint", endpoint);
  const token = credentials?.token ?? (stored && (await openDnsToken(keyring, cluster, stored)));
  if (!token)
    throw new Problem("invalid_request", "Send credentials: a Cloudflare API token that may edit the zone's DNS.");

  const spec = await sealDnsToken(keyring, cluster, { name, zoneId: zoneID, endpoint }, token);
  await tryCloud(cloudflareName(token, spec).list());
  return spec;
}

export async function saveDns(services: Services, cluster: string, request: DnsRequest): Promise<Binding<"DNS">> {
  const spec = await checkDns(services, cluster, request);
  const { name, zoneId: zoneID, endpoint } = spec;
  return saveBinding(services.db, dnsKey(cluster), undefined, (before) => ({
    spec,
    state: before?.spec.name === name ? before.state : { addresses: [] },
    evidence: { name, zoneID, endpoint },
  }));
}
