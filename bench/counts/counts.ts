import { beforeEach, it, vi } from "vitest";
import { admin, call, ok } from "../../test/worker/support/api.ts";
import { meterInvocations, most, sum } from "../../test/worker/support/invocations.ts";
import { dayOf, steadyCluster, usageOf } from "../../test/worker/support/steady-cluster.ts";
import { fleetPasses } from "../../test/worker/support/workloads.ts";
import { table } from "../support/table.ts";
import { againstFreePlan, monthlyCost } from "./prices.ts";

// Counts, and asserts nothing: the tests hold the same workloads to the platform's limits.

beforeEach(() => void vi.spyOn(console, "info").mockImplementation(() => {}));

const rowsOf = (invocations) => ({
  "Rows read": sum(invocations, "rowsRead"),
  "Rows written": sum(invocations, "rowsWritten"),
});

it.each([
  [50_000, 10],
  [100_000, 1000],
])("%i nodes in %i clusters", async (nodes, clusters) => {
  const { first, quiet, halfDead } = await fleetPasses(meterInvocations(), nodes, clusters);
  const rows = Object.entries({ "First sight": first, Quiet: quiet, "Half dead": halfDead }).map(([Pass, each]) => ({
    ...{ Pass, "Most queries": most(each, "queries"), "Most subrequests": most(each, "subrequests") },
    ...{ "Most object calls": most(each, "objectCalls"), "Queries in all": sum(each, "queries"), ...rowsOf(each) },
  }));
  console.log(table(`One reconcile pass over ${nodes} nodes in ${clusters} clusters`, rows));
});

const costs = [];

it.each([100, 1000, 10_000])("a day of %i nodes", async (nodes) => {
  const meter = meterInvocations();
  const { cluster, dashboard } = await dayOf(meter, await steadyCluster(nodes));
  costs.push({ Nodes: nodes, ...monthlyCost(usageOf(cluster)) });
  if (nodes === 100)
    console.log(
      table("A day of 100 nodes with a dashboard open", againstFreePlan(usageOf([...cluster, ...dashboard]))),
    );
  if (nodes === 10_000) console.log(table("A month on the paid plan", costs));
});

it("a scrape of a large cluster", async () => {
  const { during } = meterInvocations();
  await (await steadyCluster(10_000)).runMinutes(1);
  const invocations = await during(() => ok(admin("GET", "/metrics")));
  const row = { Request: "A scrape of 10,000 nodes", Queries: sum(invocations, "queries"), ...rowsOf(invocations) };
  console.log(table("One request", [row]));
});

it("single requests, and deaths", async () => {
  const { during } = meterInvocations();
  const { cluster, workers, runMinutes } = await steadyCluster(100);
  const bearer = workers[0].credential;
  const newcomer = await cluster.boot("w1");
  const requests = {
    "A worker's heartbeat": () => call("POST", "/v1/heartbeat", { bearer, body: { ready: true, leaseFresh: true } }),
    "A control-plane heartbeat": () => cluster.machines.cp2.beat({ verbs: [] }),
    "A held request": () => call("GET", `${cluster.path}/doorbell?apiserversVersion=0`, { bearer }),
    "A poll": () => call("GET", `${cluster.path}/apiservers`, { bearer }),
    "A registration": () => cluster.register("new", { addresses: ["172.17.0.1"] }),
    "Asking to join": () => newcomer.post("/v1/join", { kubeadmVersion: "v1.34.3" }),
    "A scrape of 100 nodes": () => admin("GET", "/metrics"),
  };
  const rows = [];
  for (const [Request, send] of Object.entries(requests)) {
    const invocations = await during(() => ok(send()));
    rows.push({ Request, Queries: sum(invocations, "queries"), ...rowsOf(invocations) });
  }
  console.log(table("One request", rows));

  await runMinutes(1);
  const dying = workers.slice(1, 7);
  for (let seconds = 0; dying.some(({ silentAt }) => silentAt === undefined); seconds += 10) {
    Object.assign(dying[seconds / 10] ?? {}, { dead: true, diedAt: seconds });
    await cluster.run(10);
    for (const worker of dying)
      if ((await cluster.node(worker.name)).status === "Unknown") worker.silentAt ??= seconds + 10;
  }
  const delays = dying.map(({ diedAt, silentAt }) => silentAt - diedAt);
  console.log(
    table("From a worker's death to its silence, by a virtual clock", [
      { "Soonest, s": Math.min(...delays), "Latest, s": Math.max(...delays) },
    ]),
  );
});
