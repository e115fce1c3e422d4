import type { Cluster } from "../db/clusters.ts";
import type { Services } from "../db/services.ts";
import { Problem } from "../lib/problem.ts";
import { orderNodeCordon, orderRetirement } from "../lifecycle/orders.ts";
import { CloudError, orCloudError } from "../providers/cloud.ts";
import { type CloudMachine, TAGS } from "../providers/rules/fleet.ts";
import { fleetOf, userDataOf } from "./fleets.ts";
import { clusterIdOf, tokenFor } from "./identity.ts";
import type { Machine } from "./rules/machine.ts";
import type { Outcome } from "./rules/outcomes.ts";
import type { Pass } from "./rules/pass.ts";
import { blueprintFor } from "./rules/pool.ts";
import type { Survey } from "./survey.ts";

// What a pass does once its intent is stored.

export interface Results {
  outcomes: Outcome[];
  /** Why a machine could not be deleted. */
  cloudError: string | undefined;
  retryAfterSeconds: number | undefined;
}

async function giveOrders(services: Services, { pool, orders }: Pass): Promise<Outcome[]> {
  const outcomes: Outcome[] = [];
  for (const { machine, node, order } of orders) {
    const target = { cluster: pool.cluster, id: node.id };
    try {
      if (order === "drain") await orderNodeCordon(services, target, "drain");
      else await orderRetirement(services, target, false, `Machine pool ${pool.name}`);
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      const isLast = error.code === "last_member";
      outcomes.push({ asked: machine, obstacle: isLast ? "It is the last control-plane node." : error.message });
    }
  }
  return outcomes;
}

async function create(
  { keyring }: Services,
  cluster: Cluster,
  survey: Survey,
  { pool }: Pass,
  machine: Machine,
): Promise<CloudMachine> {
  const { name, zone, digest } = machine;
  const [blueprint, token] = [blueprintFor(pool, digest), await tokenFor(keyring, cluster, pool.name, name)];
  if (!blueprint || !token) throw new CloudError("its token was made under another ROLLCALL_SECRET", "refused");
  const tags = { [TAGS.cluster]: clusterIdOf(cluster), [TAGS.pool]: pool.name, [TAGS.template]: digest };
  const userData = userDataOf(fleetOf(survey.account), cluster, pool.spec, blueprint, token.secret);
  return (await survey.machines()).create({ name, zone, tags, template: blueprint.template, userData });
}

export async function makeCalls(services: Services, cluster: Cluster, survey: Survey, pass: Pass): Promise<Results> {
  const results: Results = { outcomes: [], cloudError: undefined, retryAfterSeconds: undefined };
  for (const { machine, id } of pass.deletions) {
    const failure = await orCloudError((await survey.machines()).delete(id));
    if (!failure) continue;
    results.cloudError = `${machine.name} could not be deleted: ${failure.message}.`;
    results.outcomes.push({ asked: machine, obstacle: `The cloud said: ${failure.message}.` });
    results.retryAfterSeconds ??= failure.retryAfterSeconds;
    if (failure.fault === "throttled" || failure.fault === "unanswered") break;
  }
  let hasFailed = false;
  for (const asked of pass.creations) {
    if (hasFailed) {
      results.outcomes.push({ asked, isSkipped: true });
      continue;
    }
    const made = await orCloudError(create(services, cluster, survey, pass, asked));
    results.outcomes.push(made instanceof CloudError ? { asked, notCreated: made } : { asked, made });
    if (made instanceof CloudError) results.retryAfterSeconds ??= made.retryAfterSeconds;
    hasFailed = made instanceof CloudError;
  }
  results.outcomes.push(...(await giveOrders(services, pass)));
  return results;
}
