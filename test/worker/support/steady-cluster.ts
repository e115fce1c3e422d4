import { env } from "cloudflare:workers";
import { limits } from "../../../src/lib/limits.ts";
import { admin, call, fireCrons, ok } from "./api.ts";
import { backedUpCluster } from "./backups.ts";
import { standInCloud } from "./clouds.ts";
import { insertJoined } from "./crowds.ts";

// What both the tests of cost and the benchmark's counts run.

const DAY_MS = 86_400_000;
const STEP_SECONDS = 10;
const DASHBOARD_SECONDS = 30;
/** A held request lasts between nine tenths of its limit and all of it. */
const DOORBELLS_A_DAY = 86_400 / (limits.doorbellSeconds * 0.95);

function heartbeatOf() {
  const life = {
    issuedAt: new Date(Date.now() - DAY_MS).toISOString(),
    expiresAt: new Date(Date.now() + 364 * DAY_MS).toISOString(),
  };
  const certificates = [{ name: "kubelet-client", kind: "kubelet", ...life }];
  return { ready: true, member: true, leaseFresh: true, verbs: ["reset"], nodeInfo: { certificates } };
}

async function signIn() {
  const headers = { "content-type": "application/x-www-form-urlencoded", origin: "https://rollcall.test" };
  const reply = await call("POST", "/dashboard/sign-in", { raw: `token=${env.ADMIN_TOKEN}`, headers });
  return { cookie: reply.headers.get("set-cookie").split(";")[0] };
}

/** A quiet kubeadm cluster with the default policy: three control-plane nodes, and workers that call as they are told. */
export async function steadyCluster(nodes) {
  const cluster = await backedUpCluster(["cp1", "cp2", "cp3"], { podCIDRs: ["10.255.0.0/16", "10.0.0.0/10"] });
  const cloud = standInCloud("hetzner");
  await ok(admin("PUT", `${cluster.path}/providers/hetzner`, cloud.account()));
  const workers = await insertJoined(cluster, cloud, nodes - 3);
  const session = await signIn();
  const body = heartbeatOf();
  let seconds = 0;

  async function runMinutes(minutes) {
    for (const end = seconds + minutes * 60; seconds < end; seconds += STEP_SECONDS) {
      await cluster.run(STEP_SECONDS);
      for (const worker of workers.filter(({ dueAt = 0 }) => dueAt <= seconds)) {
        worker.told = await ok(call("POST", "/v1/heartbeat", { bearer: worker.credential, body }));
        worker.dueAt = seconds + worker.told.heartbeatSeconds;
      }
      if (seconds % DASHBOARD_SECONDS === 0)
        await ok(call("GET", `/dashboard/clusters/${cluster.name}`, { headers: session }));
      if (seconds % 60 !== 50) continue;
      await fireCrons();
      await ok(admin("GET", "/metrics"));
    }
  }
  // The first report finds the Leases fresh. Then the steward labels the nodes.
  await cluster.run(STEP_SECONDS * 2);
  await runMinutes(2);
  return { cluster, workers, runMinutes };
}

/** A day's invocations, each with how many times it comes. Ten minutes are played, and each rarer thing once. */
export async function dayOf({ during }, { cluster, workers, runMinutes }) {
  const repeated = (invocations, times) => invocations.map((invocation) => ({ ...invocation, times }));
  const tenMinutes = await during(() => runMinutes(10));
  const doorbell = await during(() =>
    ok(call("GET", `${cluster.path}/doorbell?apiserversVersion=0`, { bearer: workers[0].credential })),
  );
  const survey = await during(() => cluster.reconcile());
  const backup = await during(async () => {
    await ok(admin("POST", `${cluster.path}/backups`));
    await cluster.run(STEP_SECONDS);
  });
  const isDashboard = ({ what }) => what.startsWith("/dashboard");
  return {
    cluster: [
      ...repeated(
        tenMinutes.filter((invocation) => !isDashboard(invocation)),
        144,
      ),
      // The object is called again as the socket closes.
      ...repeated(
        doorbell.map((one) => ({ ...one, objectCalls: 2 * one.objectCalls })),
        DOORBELLS_A_DAY * (workers.length + 3),
      ),
      ...repeated(survey, 1440 / 50),
      ...repeated(backup, 24),
    ],
    dashboard: repeated(tenMinutes.filter(isDashboard), 144),
  };
}

/** The meters of the bill. */
export function usageOf(invocations) {
  const total = (count) => Math.round(invocations.reduce((sum, each) => sum + count(each) * each.times, 0));
  return {
    requests: total(({ what }) => Number(what !== "pass")),
    objectRequests: total(({ objectCalls }) => objectCalls),
    objectQueries: total(({ what, queries }) => (what === "pass" ? queries : 0)),
    objectSubrequests: total(({ what, subrequests }) =>
      what === "pass" || what.endsWith("/reconcile") ? subrequests : 0,
    ),
    rowsWritten: total(({ rowsWritten }) => rowsWritten),
    rowsRead: total(({ rowsRead }) => rowsRead),
  };
}
