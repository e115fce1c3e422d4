import { getAccount, tryCloud } from "../clouds/accounts.ts";
import type { CloudAccount } from "../clouds/store/accounts.ts";
import type { Services } from "../db/services.ts";
import type { Role } from "../lib/names.ts";
import { Problem, quote } from "../lib/problem.ts";
import { connectTraffic, trafficOf } from "./accounts.ts";
import { saveBinding } from "./bindings.ts";
import type { BindingKey } from "./rules/binding.ts";
import type { PoolSpec } from "./rules/pool.ts";
import { parseSelector } from "./rules/selector.ts";
import type { Binding } from "./store/bindings.ts";

export interface PoolRequest {
  provider: string;
  balancer: string;
  role?: Role | null | undefined;
  selector?: string | null | undefined;
  privateNetwork?: boolean | undefined;
}

/** The pool as the request would leave it, once the account has shown its balancer. Nothing is stored. */
export async function checkPool(
  { keyring }: Services,
  account: CloudAccount,
  { provider, balancer, role = null, selector = null, privateNetwork = false }: PoolRequest,
): Promise<PoolSpec> {
  if (role === null && selector === null)
    throw new Problem("invalid_request", "A pool needs a role, a selector, or both.");
  if (selector !== null) parseSelector(selector);
  const traffic = trafficOf(account);
  if (!traffic.balancer.pattern.test(balancer)) {
    const cure = `Give ${traffic.balancer.example}.`;
    throw new Problem("invalid_balancer", `${quote(balancer)} does not name a balancer on ${account.type}. ${cure}`);
  }
  if (privateNetwork && account.type !== "hetzner") {
    throw new Problem("unsupported_by_cloud", "Only Hetzner's balancers take privateNetwork. Leave it out.");
  }

  const spec = { balancer, role, selector, privateNetwork };
  await tryCloud(
    connectTraffic(keyring, account).then((cloud) => cloud.readPool(spec)),
    (why) =>
      new Problem(
        "invalid_balancer",
        `Account ${provider} cannot use that balancer: ${why}. Check its id and the permissions.`,
      ),
  );
  return spec;
}

export async function savePool(
  services: Services,
  key: BindingKey<"Pool">,
  request: PoolRequest,
): Promise<Binding<"Pool">> {
  const { provider, balancer } = request;
  const account = await getAccount(services.db, key.cluster, provider);
  const spec = await checkPool(services, account, request);
  return saveBinding(services.db, key, account, (before) => {
    // Having added a target to one balancer gives no right to remove it from another.
    const owned = before?.spec.balancer === balancer && before.account === provider ? before.state.owned : [];
    return { spec, state: { owned, setbacks: [] }, evidence: { pool: key.name, account: provider, ...spec } };
  });
}
