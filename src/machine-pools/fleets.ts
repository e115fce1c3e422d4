import { credentialsOf } from "../clouds/accounts.ts";
import type { CloudAccount } from "../clouds/store/accounts.ts";
import type { Cluster } from "../db/clusters.ts";
import { Problem } from "../lib/problem.ts";
import type { Keyring } from "../lib/secrets/keyring.ts";
import type { Fleet, Machines } from "../providers/fleet.ts";
import { providers } from "../providers/index.ts";
import { providerTypes } from "../providers/rules/types.ts";
import type { Blueprint, PoolSpec } from "./rules/pool.ts";
import { userDataFor } from "./rules/user-data.ts";

export function fleetOf({ name, type }: Pick<CloudAccount, "name" | "type">): Fleet<unknown> {
  const { fleet } = providers[type];
  if (fleet) return fleet;
  const able = providerTypes.filter((other) => providers[other].fleet).join(", ");
  throw new Problem(
    "unsupported_by_cloud",
    `Account ${name} is on ${type}, and machine pools work on ${able}. ` +
      "Use the cloud's own scaling group, with the agent's line as its user-data.",
  );
}

export async function connectFleet(keyring: Keyring, account: CloudAccount): Promise<Machines> {
  return fleetOf(account).connect(await credentialsOf(keyring, account), account);
}

export function userDataOf(
  fleet: Fleet<unknown>,
  { bootstrap }: Pick<Cluster, "bootstrap">,
  { url, reachedAt }: PoolSpec,
  { template, agentSettings }: Blueprint,
  token: string,
): string {
  const settings = {
    ...(bootstrap === "kubeadm" && { ROLLCALL_PREPARE: "1" }),
    ...agentSettings,
    ROLLCALL_TOKEN: token,
  };
  return userDataFor(fleet.userDataOf(template), url ?? reachedAt, settings);
}
