import { expect, it } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { populate } from "../../support/fleet.ts";
import { fireCrons, query } from "../support/api.ts";
import { clusterOn, passes } from "../support/clouds.ts";

it.each([
  ["openstack", limits.manyLookups.perPass],
  ["hetzner", limits.lookupsPerPass],
])("a pass asks %s about as many vanished machines as its rate limit allows", async (name, most) => {
  const { cluster, cloud } = await clusterOn(name, 0);
  for (const statement of populate(cluster.name, cloud, most + 20)) await query(...statement);
  await fireCrons();
  for (const id of [...cloud.machines.keys()].slice(10)) cloud.machines.delete(id);

  await passes(1, 3 * 3600 + 1);

  expect(await query("select count(*) as missing from nodes where cloud ->> 'state' = 'absent'")).toEqual([
    { missing: most },
  ]);
});
