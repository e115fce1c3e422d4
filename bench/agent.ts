import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { residentWhileAsleep } from "../test/support/resident-memory.ts";
import { percentile } from "./support/load.ts";
import { start } from "./support/processes.ts";
import { asNode, register, startRollcall } from "./support/rollcall.ts";
import { table } from "./support/table.ts";

const RUNS = 5;
/** Long enough for the doorbells' object to have gone to sleep. */
const IDLE_MS = 12_000;

/** The served agent under dash, as a worker with an hour between heartbeats. */
export async function agent(scratch: string): Promise<string> {
  const { client, url, admin, createCluster, stop } = await startRollcall(scratch);
  const token = await createCluster("idle", { policy: { heartbeatSeconds: 3600, missedBeats: 120 } });
  const { credential } = await register(
    client,
    (await admin("POST", "idle/tokens", { role: "control-plane" })).token,
    1,
  );
  const publish = (apiserverPort: number) =>
    asNode(client, credential, "/v1/heartbeat", { ready: true, apiserverReady: true, apiserverPort });
  await publish(1000);

  const [script, folder] = [join(scratch, "agent.sh"), join(scratch, "agent")];
  writeFileSync(script, await client.send({ method: "GET", path: "/agent", headers: {} }));
  const running = start(["dash", script], {
    ...{
      PATH: process.env.PATH,
      ROLLCALL_URL: url,
      ROLLCALL_TOKEN: token,
      ROLLCALL_FOREGROUND: "1",
      ROLLCALL_DIR: folder,
    },
    ...{
      ROLLCALL_INSTANCE_DATA: join(scratch, "no-instance-data"),
      ROLLCALL_NODE_NAME: "idle",
      ROLLCALL_ADDRESS: "127.0.0.1",
    },
  });
  await running.until(() => running.output().includes(":1000") || undefined);

  const delays: number[] = [];
  let residentKb = 0;
  for (let port = 1001; port <= 1000 + RUNS; port++) {
    await sleep(port === 1001 ? IDLE_MS : 1000);
    residentKb = await running.until(() => residentWhileAsleep(running.pid));
    const sentAt = performance.now();
    await publish(port);
    while (!readFileSync(join(folder, "apiservers"), "utf8").includes(`:${port}`)) await sleep(5);
    delays.push((performance.now() - sentAt) / 1000);
  }
  await running.stop();
  await stop();
  const row = {
    "A new list is on its disk, s": percentile(delays, 50),
    "Slowest, s": Math.max(...delays),
    "Resident, MB": residentKb / 1000,
  };
  return table("An idle agent", [row]);
}
