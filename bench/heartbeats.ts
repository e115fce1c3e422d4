import { setTimeout as sleep } from "node:timers/promises";
import { limits } from "../src/lib/limits.ts";
import { nodeCredential } from "../src/lib/secrets/bearer.ts";
import { openKeyring } from "../src/lib/secrets/keyring.ts";
import { populate } from "../test/support/fleet.ts";
import { startApiserver } from "./support/apiserver.ts";
import { createLeases } from "./support/leases.ts";
import { CONNECTIONS, drive, percentile } from "./support/load.ts";
import { addressOf, type Rollcall, startRollcall } from "./support/rollcall.ts";
import { table } from "./support/table.ts";

const NODES = 5000;
const ROUNDS = 3;
const ROUND_MS = 4000;
const PACED_MS = 8000;
const INTERVAL_MS = 30_000;

interface Contender {
  title: string;
  beat(node: number): Promise<unknown>;
  cpuMs(): number;
}

/** What the agent sends. */
function heartbeatOf(credential: string, node: number) {
  const body = JSON.stringify({
    ...{ ready: true, apiserverReady: false, apiserverPort: 6443, addresses: [addressOf(node)] },
    ...{ kubeletVersion: "v1.34.3", agentVersion: "0.1.0", member: true, verbs: ["reset"] },
  });
  const headers = { authorization: `Bearer ${credential}`, accept: "text/plain", "content-type": "application/json" };
  return { method: "POST", path: "/v1/heartbeat", headers, body };
}

/** Writes the nodes straight into the database: registering them would take longer than the rounds do. */
async function enrol(title: string, rollcall: Rollcall): Promise<Contender> {
  const { client, cpuMs, secret } = rollcall;
  await rollcall.createCluster("bench");
  const database = rollcall.openDatabase();
  const [[insertNodes, ...values]] = populate("bench", { add: (n) => `hcloud://${n}` }, NODES);
  database.prepare(insertNodes).run(...values);
  // Real ids are random, which scatters a batch over the index.
  const nodes = database.prepare("update nodes set id = lower(hex(randomblob(16))) returning id").all();
  database.close();

  const keyring = await openKeyring(secret, undefined);
  const credentials = await Promise.all(nodes.map(({ id }) => nodeCredential(keyring, String(id))));
  // Nodes beat in the order of neither their rows nor their ids.
  const calls = credentials.sort((a, b) => a.slice(-8).localeCompare(b.slice(-8))).map(heartbeatOf);
  return { title, cpuMs, beat: (node) => client.send(calls[node] as (typeof calls)[number]) };
}

async function round({ beat, cpuMs }: Contender) {
  // A node's next beat waits for its last, or a slow Lease update would conflict with itself.
  const idle = Array.from({ length: NODES }, (_, node) => node);
  const [cpuBefore, start] = [cpuMs(), performance.now()];
  const latencies = await drive(
    () => performance.now() - start < ROUND_MS,
    async (index) => {
      const node = idle[index] as number;
      await beat(node);
      idle.push(node);
    },
  );
  return { latencies, rate: (latencies.length * 1000) / (performance.now() - start), cpuMs: cpuMs() - cpuBefore };
}

/** Each node beats every 30 s, at random times. The server is mostly idle, so what counts is the CPU that a beat takes. */
async function atRealPace({ beat, cpuMs }: Contender, nodes: number) {
  const [cpuBefore, start] = [cpuMs(), performance.now()];
  const calls: Promise<number>[] = [];
  for (let dueAt = 0; dueAt < PACED_MS; dueAt += (-Math.log(1 - Math.random()) * INTERVAL_MS) / nodes) {
    await sleep(Math.max(0, start + dueAt - performance.now()));
    const sentAt = performance.now();
    calls.push(beat(calls.length % NODES).then(() => performance.now() - sentAt));
  }
  const latencies = await Promise.all(calls);
  return { latencies, cpuEach: (cpuMs() - cpuBefore) / latencies.length };
}

async function paced(contenders: Contender[]): Promise<string> {
  const rows = [];
  for (const nodes of [1000, NODES]) {
    let peerCpu: number | undefined;
    for (const contender of contenders) {
      const { latencies, cpuEach } = await atRealPace(contender, nodes);
      peerCpu ??= cpuEach;
      const timing = { "p50, ms": percentile(latencies, 50), "p99, ms": percentile(latencies, 99) };
      rows.push({
        Nodes: nodes,
        Server: contender.title,
        ...timing,
        "CPU each, ms": cpuEach,
        Ratio: peerCpu / cpuEach,
      });
    }
  }
  return table("Heartbeats at real arrival times", rows);
}

export async function heartbeats(scratch: string): Promise<string> {
  const [peer, grouped, direct] = await Promise.all([
    startApiserver(scratch, NODES),
    startRollcall(scratch, { HEARTBEAT_SHARDS: undefined }),
    startRollcall(scratch, { HEARTBEAT_SHARDS: "0" }),
  ]);
  const contenders = await Promise.all([
    createLeases(peer).then((beat) => ({ ...peer, beat })),
    enrol("Rollcall", grouped),
    enrol("Rollcall, `HEARTBEAT_SHARDS=0`", direct),
  ]);

  // They take turns, so that a change in the machine's load falls on all of them. The first turn only warms up.
  const rounds = contenders.map((): Awaited<ReturnType<typeof round>>[] => []);
  for (let turn = 0; turn <= ROUNDS; turn++) {
    for (const [index, contender] of contenders.entries()) {
      const result = await round(contender);
      if (turn > 0) rounds[index]?.push(result);
    }
  }
  await sleep(limits.crowd.seconds * 1000);
  const atPace = await paced(contenders.slice(0, 2));
  await Promise.all([peer.stop(), grouped.stop(), direct.stop()]);

  const rates = rounds.map((results) => results.map(({ rate }) => Math.round(rate)));
  const medians = rates.map((each) => percentile(each, 50));
  const rows = rounds.map((results, index) => {
    const latencies = results.flatMap((result) => result.latencies);
    return {
      Server: contenders[index]?.title ?? "",
      "Per second": medians[index] ?? 0,
      Rounds: rates[index]?.join(", ") ?? "",
      Ratio: (medians[index] ?? 0) / (medians[0] ?? 0),
      "p50, ms": percentile(latencies, 50),
      "p99, ms": percentile(latencies, 99),
      "CPU each, ms": results.reduce((sum, { cpuMs }) => sum + cpuMs, 0) / latencies.length,
    };
  });
  return table(`Heartbeats of ${NODES} nodes over ${CONNECTIONS} connections`, rows).concat("\n", atPace);
}
