import { expect, it, vi } from "vitest";
import { FLEET_CLUSTERS } from "../support/fleet.ts";
import { call, query } from "../worker/support/api.ts";
import { expectNoOverlap } from "../worker/support/blocks.ts";
import { createCluster } from "../worker/support/cluster.ts";
import { meterInvocations, most, sum } from "../worker/support/invocations.ts";
import { fleetPasses } from "../worker/support/workloads.ts";

it("a reconcile pass over 50,000 nodes stays inside the paid plan's limits, even when half of them die", async () => {
  vi.spyOn(console, "info").mockImplementation(() => {});
  const { first, quiet, halfDead } = await fleetPasses(meterInvocations(), 50_000);

  // Half of each limit, since half of the clusters are on the cloud that is cheaper by that count.
  expect(most([...first, ...halfDead], "queries")).toBeLessThan(1000 / 2);
  expect(most([...first, ...halfDead], "subrequests")).toBeLessThan(10_000 / 2);
  // In case a batch is ever counted by its statements.
  expect(most([...first, ...halfDead], "statements")).toBeLessThan(1000);

  expect(await query("select error from reconciler_runs where error is not null or succeeded_at is null")).toEqual([]);
  const [{ runs }] = await query("select count(*) as runs from reconciler_runs");
  const [{ headcounts }] = await query("select count(*) as headcounts from headcounts");
  expect(headcounts).toBe(FLEET_CLUSTERS);
  expect(sum(quiet, "rowsWritten")).toBe(runs + headcounts + quiet.filter(({ what }) => what === "pass").length);
  expect(sum(quiet, "subrequests")).toBe(0);
  expect(
    await query("select removal_cause as cause, announced_status as status, count(*) as n from nodes group by 1, 2"),
  ).toEqual([
    { cause: null, status: "Ready", n: 25_000 },
    { cause: null, status: "Unknown", n: 12_500 },
    { cause: "Terminated", status: "Ready", n: 12_500 },
  ]);
}, 300_000);

it("800 parallel registrations, some repeated, give 800 nodes and no overlapping block", async () => {
  const cluster = await createCluster({ podCIDRs: ["10.64.0.0/14", "fd00:10::/54"] });
  const applications = Array.from({ length: 800 }, (_, index) => cluster.application(`n${index}`));
  const requests = applications.flatMap((body, index) => (index % 4 === 0 ? [body, body] : [body]));

  const replies = await Promise.all(
    requests.map((body) => call("POST", "/v1/register", { bearer: cluster.tokens.worker, body })),
  );

  const nodes = await cluster.nodes();
  expect(nodes).toHaveLength(800);
  expectNoOverlap(nodes);
  expect(replies.filter((reply) => reply.status === 201)).toHaveLength(800);
  const byName = new Map(nodes.map((node) => [node.name, [node.id, node.podCIDRs[0], node.podCIDRs[1]]]));
  for (const { body } of replies) expect([body.id, ...body.podCIDRs]).toEqual(byName.get(body.name));
});
