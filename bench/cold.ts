import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { unstable_readConfig } from "wrangler";
import { migrateLocalDatabase } from "../cli/local-migrations.ts";
import { buildWorker } from "../cli/local-worker.ts";
import { DONE, foundCluster, TOOLS } from "./support/kubeadm.ts";
import { connect, percentile } from "./support/load.ts";
import { mainThreadMs, procFile } from "./support/processes.ts";
import { adminCalls, asNode, register } from "./support/rollcall.ts";
import { table } from "./support/table.ts";

const SAMPLES = 5;
const WORKERS = 17;
const WARM_UPS = 30;
const SECRETS = { ADMIN_TOKEN: "bench-admin-token", ROLLCALL_SECRET: "bench-secret" };

/** Lets a request stand for a cron trigger. With no objects bound, one isolate does the trigger's work and its object's. */
const entry = {
  type: "ESModule",
  path: "/entry.js",
  contents: `
    import worker from "./index.js";
    export default {
      fetch(request, env, context) {
        const cron = request.headers.get("cron");
        return cron ? worker.scheduled({ cron }, env, context).then(() => new Response("ok")) : worker.fetch(request, env, context);
      },
    };`,
};

/** Copies of the deployed bundle in one workerd, each an isolate with a port of its own, on one database. */
async function startIsolates(scratch: string, count: number) {
  const resourcePersistencePath = mkdtempSync(join(scratch, "cold-"));
  const [modules] = await Promise.all([buildWorker(), migrateLocalDatabase(resourcePersistencePath)]);
  const { compatibility_date: compatibilityDate, triggers } = unstable_readConfig({ config: "wrangler.toml" });
  const names = Array.from({ length: count }, (_, index) => `copy-${index}`);
  const workers = names.map((name) => ({
    ...{
      name,
      compatibilityDate,
      modules: [entry, ...modules],
      modulesRoot: "/",
      bindings: SECRETS,
      d1Databases: ["DB"],
    },
    unsafeDirectSockets: [{ host: "127.0.0.1", port: 0 }],
  }));
  const options = { workers, host: "127.0.0.1", cf: false, resourcePersistencePath, handleStructuredLogs() {} };
  const miniflare = new Miniflare(convertV4MiniflareOptions(options));
  const clients = await Promise.all(
    names.map(async (name) => connect((await miniflare.unsafeGetDirectURL(name)).origin)),
  );
  const children = procFile(process.pid, `task/${process.pid}/children`).split(" ");
  const workerd = children.find((pid) => procFile(pid, "comm").startsWith("workerd")) ?? "";
  return { clients, crons: triggers.crons ?? [], cpuMs: () => mainThreadMs(workerd), stop: () => miniflare.dispose() };
}

/** The CPU of workerd's one thread, so the local D1 and HTTP are in each figure, and start-up is not. */
export async function cold(scratch: string): Promise<string> {
  const { clients, crons, cpuMs, stop } = await startIsolates(scratch, 1 + SAMPLES * 5);
  const warm = clients.pop();
  const { workerToken, beat } = await foundCluster({ client: warm, ...adminCalls(warm, SECRETS.ADMIN_TOKEN) }, "small");
  let credential = "";
  for (let node = 0; node < WORKERS; node++) {
    ({ credential } = await register(warm, workerToken, node));
    for (const body of [TOOLS, DONE]) await asNode(warm, credential, "/v1/join", body);
  }

  const calls = {
    "A worker's heartbeat": (client) =>
      asNode(client, credential, "/v1/heartbeat", { ready: true, addresses: ["172.16.0.1"] }),
    "A control-plane heartbeat": beat,
    ...Object.fromEntries(
      crons.map((cron) => [
        `The cron \`${cron}\``,
        (client) => client.send({ method: "GET", path: "/", headers: { cron } }),
      ]),
    ),
  };
  const rows = [];
  for (const [Call, call] of Object.entries(calls)) {
    const cpuOf = async (client) => {
      await sleep(20);
      const before = cpuMs();
      await call(client);
      await sleep(5);
      return cpuMs() - before;
    };
    const [first, later] = [[], []];
    for (let run = 0; run < WARM_UPS; run++) await call(warm);
    for (const fresh of clients.splice(0, SAMPLES)) {
      first.push(await cpuOf(fresh));
      later.push(await cpuOf(warm));
      await fresh.close();
    }
    rows.push({
      Call,
      "First, ms": percentile(first, 50),
      "Worst first, ms": Math.max(...first),
      "Warm, ms": percentile(later, 50),
    });
  }
  await Promise.all([warm.close(), stop()]);
  return table("CPU of the first call in a fresh isolate", rows);
}
