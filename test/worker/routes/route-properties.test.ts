import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, it, vi } from "vitest";
import { stringify } from "yaml";
import { cloudflare, ZONE_ID } from "../../support/clouds/cloudflare.ts";
import { MARK, runs } from "../../support/hostile.ts";
import { admin, advance, call, ok } from "../support/api.ts";
import { standInCloud } from "../support/clouds.ts";
import { CA_HASH, pretendCluster } from "../support/kubeadm.ts";
import { meteredDatabase } from "../support/meter.ts";
import { network } from "../support/network.ts";
import { kubeadmConfig, nodeObject, workload } from "../support/objects.ts";
import { requestsFor } from "../support/requests.ts";

const SOUND_RUNS = 5;
const SPOILT_RUNS = 20;

/** Every name holds the mark, so that it shows if any of them is ever written into a statement. */
async function createFixture() {
  const cluster = await pretendCluster();
  const cloud = standInCloud("hetzner");
  const zone = cloudflare("https://cloudflare.test");
  network.serve(zone.origin, zone.handle);
  await ok(admin("PUT", `${cluster.path}/providers/${MARK}`, cloud.account()));
  const steward = await cluster.join(`cp-${MARK}`, { providerID: cloud.add(1) });
  await cluster.join(MARK);
  const pool = { provider: MARK, role: "worker", count: 1, template: { ...cloud.template, user_data: `a: ${MARK}` } };
  await ok(admin("PUT", `${cluster.path}/machine-pools/${MARK}`, pool));
  await cluster.reconcile();
  const objects = [
    nodeObject(`new-${MARK}`, 9),
    workload("Pod", MARK, "etcd:3.5.1", ["etcd"]),
    kubeadmConfig("v1.34.3"),
  ];
  const samples = {
    "in path": { cluster: [cluster.name], id: [(await cluster.token()).id] },
    // `wait` holds a request open for that many seconds, as it is meant to.
    "in query": { wait: [0], cursor: [""], component: [`etcd=StaticPod/${MARK}`] },
    file: [objects[0], { kind: "List", items: objects }],
    ...{
      addresses: [["10.9.0.1"], ["fd00::9"]],
      address: ["auto"],
      nonce: [MARK.repeat(8)],
      labels: [{ [MARK]: MARK }],
    },
    ...{ podCIDRs: [["10.244.0.0/16"]], podCidrs: [["10.244.9.0/24"]], serviceCIDRs: [["10.96.0.0/12"]] },
    ...{ caHash: [CA_HASH], memberId: ["7"], id: ["7"], effect: ["NoSchedule"], version: ["v1.35.0"] },
    ...{ bootstrap: ["kubeadm"], paused: [false], policy: [{ missedBeats: 3 }], nodeMask: [{ ipv4: 24 }] },
    ...{ type: ["hetzner"], credentials: [cloud.account().credentials], balancer: [cloud.balancer] },
    ...{ kubeadm: [{ nodeRegistration: { kubeletExtraArgs: { [MARK]: MARK } } }], region: [null] },
  };
  const samplesByPath = {
    "/providers/{name}": { endpoint: [cloud.account().endpoint] },
    "/dns": {
      ...{ name: [`${MARK}.example.com`], zoneID: [ZONE_ID] },
      ...{ credentials: [{ token: "dns-secret" }], endpoint: [`${zone.origin}/client/v4`] },
    },
    "/machine-pools/{name}": {
      ...Object.fromEntries(Object.entries(pool).map(([field, value]) => [field, [value]])),
      ...{ url: [null], agentSettings: [{ ROLLCALL_HOOK: MARK }] },
    },
    "/replace": { name: [...cloud.created.values()].map(({ name }) => name) },
    "/destroy": { confirm: [cluster.name] },
    "/register": { name: [`${MARK}-1`, `${MARK}-2`], providerID: [null] },
  };
  const samplesFor = (path) => ({
    ...samples,
    ...Object.entries(samplesByPath).find(([end]) => path.endsWith(end))?.[1],
  });
  const bearers = { adminToken: env.ADMIN_TOKEN, joinToken: cluster.tokens.worker, nodeCredential: steward.credential };
  return { steward, samplesFor, bearers };
}

/** Those that make things first and those that undo them last, so that the rest have something to work on. */
async function listOperations() {
  const { paths } = await ok(call("GET", "/openapi.json"));
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({ path, method: method.toUpperCase(), ...operation })),
  );
  const rank = ({ method, path }) =>
    method === "DELETE"
      ? 1000 - path.length
      : path.endsWith("/leave")
        ? 3
        : path.endsWith("/adopt")
          ? 2
          : Number(method !== "PUT");
  return operations.sort((a, b) => rank(a) - rank(b));
}

const textOf = (value) => (typeof value === "string" ? value : JSON.stringify(value)).toWellFormed();

function send({ method, path, requestBody }, request, options) {
  const filled = path.replace(/\{(\w+)\}/g, (_, name) => encodeURIComponent(textOf(request.path?.[name] ?? "")));
  const search = new URLSearchParams(Object.entries(request.query ?? {}).map(([key, value]) => [key, textOf(value)]));
  const write = requestBody?.content["application/json"] ? JSON.stringify : stringify;
  return call(method, `${filled}?${search}`, { ...options, raw: requestBody && write(request.body) });
}

/** Rollcall's own work, which an admin's request only brings forward. */
const UNAUDITED = /\/(reconcile|join-requests)$/;

it("no request gets a 500, none of its text becomes SQL, and an admin's first write has its audit entry", async () => {
  const { steward, samplesFor, bearers } = await createFixture();
  const statements = new Set();
  const writes = [];
  const { DB } = meteredDatabase((sql) => {
    statements.add(sql);
    if (/^(insert|update|delete) /m.test(sql)) writes.push(sql);
  }).bindings;
  const logged = vi.spyOn(console, "error").mockImplementation(() => {});
  const operations = await listOperations();
  const [served, audited] = [new Set(), new Set()];

  for (const operation of operations) {
    const title = `${operation.method} ${operation.path}`;
    const [scheme = "adminToken"] = Object.keys(operation.security?.[0] ?? {});
    const samples = samplesFor(operation.path);
    const check = async (request) => {
      writes.length = 0;
      const reply = await send(operation, request, { bearer: bearers[scheme], bindings: { DB } });
      expect(logged.mock.calls.splice(0), title).toEqual([]);
      expect(reply.status, `${title}: ${reply.text}`).toBeLessThan(500);
      if (scheme === "adminToken" && writes.length > 0 && !UNAUDITED.test(title)) {
        expect(writes[0], title).toContain('insert into "audit_entries"');
        audited.add(title);
      }
      if (reply.status < 400) served.add(title);
      else if (reply.body) expect(reply.body.detail, title).toMatch(/^\P{Cc}+$/u);
    };
    // An answer is read only if it is for the task in hand.
    const checkWithTask = async (request) => {
      advance(61);
      const { tasks } = await ok(steward.beat({ verbs: ["report"] }));
      await check({ ...request, path: { id: tasks[0]?.id } });
    };
    const { sound, spoilt } = requestsFor(operation, samples);
    const property = operation.path.startsWith("/v1/tasks/") ? checkWithTask : check;
    await fc.assert(fc.property(sound, property), runs(SOUND_RUNS));
    await fc.assert(fc.property(spoilt, property), runs(SPOILT_RUNS));
  }

  expect([...statements].filter((sql) => sql.includes(MARK))).toEqual([]);
  // The requests got past the checks and to the database, or the above would say little.
  expect(served.size).toBeGreaterThan(operations.length * 0.6);
  expect(statements.size).toBeGreaterThan(80);
  expect(audited.size).toBeGreaterThan(18);
});
