import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { messageOf } from "../errors.ts";
import { startLocalWorker } from "../local-worker.ts";
import { startStandInCloud } from "./cloud.ts";
import { bootMachine, type Machine } from "./machine.ts";
import { Narrator } from "./narrator.ts";
import { Story } from "./story.ts";

const USAGE = `Usage: npm run demo -- [--pause | --no-pause]

On loopback, a file becomes a cluster, a machine dies and is replaced, and the dashboard shows why.
It stays open until Ctrl-C.

  --pause  Wait for Enter between the acts, to leave time for the dashboard. The default in a terminal.`;

const IDLE_PASS_MS = 10_000;

const secret = (): string => randomBytes(16).toString("hex");

/** However the process ends. It is all synchronous, because Miniflare answers a signal by exiting at once. */
function cleanUpOnExit(scratch: string, machines: Machine[]): void {
  process.on("exit", () => {
    for (const machine of machines) machine.cutPower();
    rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  });
  // Later than Miniflare's own listener, which stops workerd.
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
    process.on(signal, () => setImmediate(() => process.exit(128 + constants.signals[signal])));
  }
}

async function demo(): Promise<void> {
  const { values } = parseArgs({
    allowNegative: true,
    options: {
      pause: { type: "boolean", default: process.stdin.isTTY === true },
      help: { type: "boolean", short: "h", default: false },
    },
  });
  const narrator = new Narrator(values.pause);
  if (values.help) return narrator.say(USAGE);

  const scratch = mkdtempSync(join(tmpdir(), "rollcall-demo-"));
  const machines: Machine[] = [];
  cleanUpOnExit(scratch, machines);
  // So that whatever the tools leave behind, when they are cut short, goes too.
  process.env.TMPDIR = scratch;
  // Miniflare prints the Worker's log of events there, which the narration would repeat. Errors still show.
  console.log = () => undefined;

  narrator.say(
    "The Worker, its database, the command and the agents in this demo are real. The cloud is a stand-in on loopback,",
    "each machine is one process, no Kubernetes runs, and the timers are seconds where they would be minutes. Starting...",
  );
  const secrets = { ADMIN_TOKEN: secret(), ROLLCALL_SECRET: secret(), READ_TOKEN: secret() };
  const { url } = await startLocalWorker({ port: 0, stateDir: join(scratch, "state"), secrets });
  const script = await (await fetch(`${url}/agent`)).text();
  const cloud = await startStandInCloud((spec) => {
    const machine = bootMachine(script, scratch, spec);
    machines.push(machine);
    return machine;
  });
  const story = new Story({ url, adminToken: secrets.ADMIN_TOKEN, cloud, narrator });

  const whereToLook = [`  Dashboard  ${url}/dashboard`, `  Token      ${secrets.READ_TOKEN}`];
  narrator.act("Open the dashboard, and sign in with the read-only token.", ...whereToLook);
  await narrator.pause("apply the file");
  await story.build();
  await narrator.pause("have a machine die");
  await story.explain(...(await story.fail()));
  narrator.act("The demo stays open until you press Ctrl-C, and then leaves nothing behind.", ...whereToLook);
  for (;;) {
    await sleep(IDLE_PASS_MS);
    await story.reconcile();
  }
}

await demo().catch((error: unknown) => {
  console.error(messageOf(error));
  process.exit(1);
});
