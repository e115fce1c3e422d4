import { startApiserver } from "./support/apiserver.ts";
import { CONNECTIONS, connect, drive, percentile } from "./support/load.ts";
import { createNodeObject } from "./support/node-objects.ts";
import { register, startRollcall } from "./support/rollcall.ts";
import { table } from "./support/table.ts";

const NODES = 5000;
const ROUNDS = 4;
const PER_ROUND = NODES / ROUNDS;
const SETTINGS = { podCIDRs: ["10.0.0.0/11"] };

/** All are /24 and aligned, so two overlap only if they are the same. */
function checkDistinct(blocks: string[]): void {
  const distinct = new Set(blocks.filter((block) => /^10\.\d+\.\d+\.0\/24$/.test(block))).size;
  if (distinct !== NODES) throw new Error(`${NODES} nodes got ${distinct} distinct blocks.`);
}

async function timed(count: number, work: (index: number) => Promise<unknown>, connections = CONNECTIONS) {
  const start = performance.now();
  const latencies = await drive((index) => index < count, work, connections);
  return { latencies, rate: Math.round((count * 1000) / (performance.now() - start)) };
}

/** All come from one address with one token, under the rate limits of wrangler.toml. A refusal ends the benchmark. */
export async function registrations(scratch: string): Promise<string> {
  const [peer, rollcall] = await Promise.all([startApiserver(scratch, NODES), startRollcall(scratch)]);
  const token = await rollcall.createCluster("pooled", SETTINGS);
  const blocks: string[] = [];
  const contenders = [
    { title: `${peer.title}: Node creations`, add: (node: number) => createNodeObject(peer, node) },
    {
      title: "Rollcall",
      add: async (node: number) => blocks.push(...(await register(rollcall.client, token, node)).podCIDRs),
    },
  ].map((contender) => ({ ...contender, rounds: [] as Awaited<ReturnType<typeof timed>>[] }));

  // They take turns, so that a change in the machine's load falls on both. The first turn only warms up.
  for (let turn = 0; turn < ROUNDS; turn++) {
    for (const { add, rounds } of contenders) {
      const round = await timed(PER_ROUND, (index) => add(turn * PER_ROUND + index));
      if (turn > 0) rounds.push(round);
    }
  }
  checkDistinct(blocks.splice(0));
  await peer.stop();

  const crowd = {
    token: await rollcall.createCluster("all-at-once", SETTINGS),
    client: connect(rollcall.url, { connections: NODES }),
  };
  const atOnce = await timed(
    NODES,
    async (node) => blocks.push(...(await register(crowd.client, crowd.token, node)).podCIDRs),
    NODES,
  );
  checkDistinct(blocks);
  await Promise.all([crowd.client.close(), rollcall.stop()]);

  const results = [...contenders, { title: `Rollcall, ${NODES} connections at once`, rounds: [atOnce] }];
  const medians = results.map(({ rounds }) =>
    percentile(
      rounds.map(({ rate }) => rate),
      50,
    ),
  );
  const rows = results.map(({ title, rounds }, index) => ({
    Server: title,
    "Per second": medians[index] ?? 0,
    Rounds: rounds.map(({ rate }) => rate).join(", "),
    Ratio: (medians[index] ?? 0) / (medians[0] ?? 0),
    "p99, ms": percentile(
      rounds.flatMap(({ latencies }) => latencies),
      99,
    ),
  }));
  return table(`${NODES} registrations with pod CIDRs, over ${CONNECTIONS} connections`, rows);
}
