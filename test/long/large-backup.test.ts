import { createHash } from "node:crypto";
import { closeSync, createReadStream, ftruncateSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { callAgent } from "../local/support/agent.ts";
import { cliCluster, server } from "../local/support/cli.ts";
import { founderOf } from "../local/support/founder.ts";
import { scratchFolder } from "../local/support/process.ts";

const MiB = 1024 * 1024;
const BYTES = 2048 * MiB + 12_345;

async function checksumOf(stream) {
  const hash = createHash("sha256");
  for await (const part of stream) hash.update(part);
  return hash.digest("hex");
}

/** It is sparse, and each part has a mark of its own, so that one out of place would show. */
function writeLargeFile(path) {
  const file = openSync(path, "w");
  ftruncateSync(file, BYTES);
  for (let at = 0; at < BYTES; at += 16 * MiB) writeSync(file, String(at), at);
  closeSync(file);
}

describe("a backup of over 2 GiB", () => {
  it("goes from the agent to R2 in parts, and comes back whole", async () => {
    const cluster = await cliCluster({ bootstrap: "kubeadm" });
    const founder = await founderOf(cluster);
    const task = await founder.nextTask("back-up");
    const folder = scratchFolder();
    writeLargeFile(join(folder, "backup"));
    const script = `STATE_DIR=$1 WORK=$1 ROLLCALL_URL=$2; store registration "credential=$3"
      upload_parts "$4" "$1/backup" 2>&1 && echo "[$ETAGS]"`;

    const etags = JSON.parse(await callAgent(script, folder, server.url, founder.credential, task.args.backup));
    const sha256 = await checksumOf(createReadStream(join(folder, "backup")));
    await founder.complete(task, { etags, bytes: BYTES, sha256 });

    expect(etags).toHaveLength(65);
    expect(await checksumOf((await cluster.request("GET", "/backups/latest/content")).body)).toBe(sha256);
  }, 600_000);
});
