import { DONE, foundCluster, TOOLS } from "./support/kubeadm.ts";
import { drive, mean } from "./support/load.ts";
import { asNode, register, startRollcall } from "./support/rollcall.ts";
import { table } from "./support/table.ts";

const NODES = 5000;
const SAMPLE = 500;
/** The two ends of a storm are most of a minute apart, in which a shared machine may change its pace. */
const STORMS = 3;
const AT_ONCE = 32;
/** Past it, the server dies. */
const HEAP_MB = 128;

/** Each worker registers, asks to join, says that it has, and heartbeats. */
export async function joins(scratch: string): Promise<string> {
  const rollcall = await startRollcall(scratch, { MINIFLARE_WORKERD_V8_FLAGS: `--max-old-space-size=${HEAP_MB}` });
  const { client } = rollcall;

  async function storm(cluster: string, nodes: number) {
    const { workerToken: token } = await foundCluster(rollcall, cluster);
    const start = performance.now();
    const join = async (node: number) => {
      const { credential } = await register(client, token, node);
      const { action, reason } = await asNode(client, credential, "/v1/join", TOOLS);
      if (action !== "join") throw new Error(`node-${node} was told to wait: ${reason}`);
      await asNode(client, credential, "/v1/join", DONE);
      await asNode(client, credential, "/v1/heartbeat", { ready: true });
    };
    const latencies = await drive((node) => node < nodes, join, AT_ONCE);
    const [first, last] = [mean(latencies.slice(0, SAMPLE)), mean(latencies.slice(-SAMPLE))];
    return {
      Seconds: (performance.now() - start) / 1000,
      "First 500, mean ms": first,
      "Last 500, mean ms": last,
      Ratio: last / first,
    };
  }

  // Cold code would slow the first 500, and flatter the ratio.
  await storm("warm-up", SAMPLE);
  const rows = [];
  for (let index = 0; index < STORMS; index++) rows.push(await storm(`storm-${index}`, NODES));
  await rollcall.stop();
  return table(`${NODES} workers join, ${AT_ONCE} at a time, with a silent steward and a heap of ${HEAP_MB} MB`, rows);
}
