import { credentialsOf } from "../clouds/accounts.ts";
import type { CloudAccount } from "../clouds/store/accounts.ts";
import { Problem } from "../lib/problem.ts";
import type { Keyring } from "../lib/secrets/keyring.ts";
import { providers } from "../providers/index.ts";
import { providerTypes } from "../providers/rules/types.ts";
import type { Pool, ReservedIps, Traffic } from "../providers/traffic.ts";
import type { PoolSpec } from "./rules/pool.ts";

export function trafficOf({ name, type }: CloudAccount): Traffic<unknown> {
  const { traffic } = providers[type];
  if (traffic) return traffic;
  const able = providerTypes.filter((other) => providers[other].traffic).join(", ");
  throw new Problem("unsupported_by_cloud", `Account ${name} is on ${type}. Reserved IPs and pools work on ${able}.`);
}

export async function connectTraffic(
  keyring: Keyring,
  account: CloudAccount,
): Promise<{ reservedIps(): ReservedIps; readPool(spec: PoolSpec): Promise<Pool> }> {
  const credentials = await credentialsOf(keyring, account);
  return {
    reservedIps: () => trafficOf(account).reservedIps(credentials, account),
    readPool: (spec) => trafficOf(account).readPool(credentials, account, spec),
  };
}
