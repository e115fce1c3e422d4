import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { availableParallelism, cpus, loadavg } from "node:os";
import { resolve } from "node:path";
import { promisify } from "node:util";
import { agent } from "./agent.ts";
import { cold } from "./cold.ts";
import { heartbeats } from "./heartbeats.ts";
import { joins } from "./joins.ts";
import { labels } from "./labels.ts";
import { neighbours } from "./neighbours.ts";
import { reconcile } from "./reconcile.ts";
import { registrations } from "./registrations.ts";

/** The runtime's own figures for rows can be read only from inside it, so this part runs there. */
async function counts(): Promise<string> {
  const command = ["run", "--config", "bench/counts/vitest.config.ts"];
  const { stdout } = await promisify(execFile)("vitest", command, { maxBuffer: 2 ** 26 });
  return stdout.match(/^### .*\n\n(\|.*\n)+/gm)?.join("\n") ?? stdout;
}

const parts = new Map(
  Object.entries({ counts, heartbeats, registrations, joins, labels, cold, neighbours, reconcile, agent }),
);

const chosen = process.argv.length > 2 ? process.argv.slice(2) : [...parts.keys()];
const unknown = chosen.find((name) => !parts.has(name));
if (unknown !== undefined) {
  console.error(`There is no part '${unknown}'. Usage: npm run bench [-- ${[...parts.keys()].join(" ")}]`);
  process.exit(2);
}

// Not under /tmp, which may be in memory, where a commit would cost nothing.
mkdirSync(".tools", { recursive: true });
const scratch = mkdtempSync(resolve(".tools/bench-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true, maxRetries: 5 }));

console.log(`${availableParallelism()} cores of ${cpus()[0]?.model}, load ${loadavg()[0]} at the start\n`);
for (const name of chosen) console.log(await parts.get(name)?.(scratch));
