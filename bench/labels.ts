import { execFile } from "node:child_process";
import { mkdtempSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { startApiserver } from "./support/apiserver.ts";
import { drive } from "./support/load.ts";
import { createNodeObject } from "./support/node-objects.ts";
import { startRollcall } from "./support/rollcall.ts";
import { table } from "./support/table.ts";

const NODES = 150;

/** One `sync-nodes` task of the served agent against the real kube-apiserver, beside a kubectl for each node. */
export async function labels(scratch: string): Promise<string> {
  const folder = mkdtempSync(join(scratch, "labels-"));
  const [peer, rollcall] = await Promise.all([startApiserver(folder, NODES), startRollcall(scratch)]);
  const agent = String(await rollcall.client.send({ method: "GET", path: "/agent", headers: {} }));
  await rollcall.stop();
  await drive(
    (node) => node < NODES,
    (node) => createNodeObject(peer, node),
  );

  const { url, certificate, token } = peer.admin;
  const kubeconfig = join(folder, "kubeconfig");
  const config = {
    clusters: [{ name: "peer", cluster: { server: url, "certificate-authority": certificate } }],
    users: [{ name: "admin", user: { token } }],
    contexts: [{ name: "peer", context: { cluster: "peer", user: "admin" } }],
  };
  writeFileSync(kubeconfig, JSON.stringify({ ...config, "current-context": "peer" }));

  async function secondsFor(label: string, code: string): Promise<number> {
    const words = Array.from({ length: NODES }, (_, node) => `node-${node};${label}=yes;;`);
    const script = join(folder, "task.sh");
    writeFileSync(
      script,
      agent.replace(/\{ main "\$@"; \}\n$/, () => `STATE_DIR=$1 WORK=$1 TASK=1 TASKS_TEXT=task.1.nodes=$2; ${code}`),
    );
    const env = { PATH: `${dirname(peer.kubectl)}:${process.env.PATH}`, ROLLCALL_KUBECONFIG: kubeconfig };
    const start = performance.now();
    await promisify(execFile)("dash", [script, folder, words.join(" ")], { env });
    const seconds = (performance.now() - start) / 1000;
    const path = `/api/v1/nodes?labelSelector=${label}`;
    const { items } = JSON.parse(
      String(await peer.client.send({ method: "GET", path, headers: { authorization: `Bearer ${token}` } })),
    );
    if (items.length !== NODES) throw new Error(`${items.length} nodes got the label ${label}.`);
    return seconds;
  }
  const inTurn = await secondsFor("in-turn", 'one() { as_admin label node "$1" "$2"; }; for_each_node one');
  const together = await secondsFor("together", "task_sync_nodes");
  await peer.stop();
  return table(`Labelling ${NODES} nodes`, [
    { "A kubectl each, s": inTurn, "The agent, s": together, Ratio: inTurn / together },
  ]);
}
