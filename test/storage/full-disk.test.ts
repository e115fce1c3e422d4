import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, it } from "vitest";
import { launchForTest, scratchFolder } from "../local/support/process.ts";
import { serverCommand, urlOf } from "../local/support/server.ts";
import { adminOf } from "../support/admin.ts";

const DISK_BYTES = 16 * 1024 * 1024;

it("a full disk is named by writes and by the health check, until there is room again", async () => {
  const [folder, adminToken] = [scratchFolder(), "test-admin-token"];
  const [stateDir, pidFile] = [join(folder, "state"), join(folder, "pid")];
  const onSmallDisk = `mkdir "$1" && mount -t tmpfs -o size=${DISK_BYTES} tmpfs "$1" && echo $$ >"$2" && shift 2 && exec "$@"`;
  const command = ["unshare", "--map-root-user", "--mount", "sh", "-c", onSmallDisk, "sh", stateDir, pidFile];
  const server = launchForTest([...command, ...serverCommand(stateDir)], {
    env: { ...process.env, ADMIN_TOKEN: adminToken },
  });
  const url = await urlOf(server);
  const cluster = adminOf({ url, adminToken }, "prod");
  await cluster.put({});
  const filler = `/proc/${readFileSync(pidFile, "utf8").trim()}/root${stateDir}/filler`;

  expect(() => writeFileSync(filler, Buffer.alloc(DISK_BYTES))).toThrow(/ENOSPC/);

  const nodes = { kind: "List", items: Array.from({ length: 5000 }, (_, n) => ({ metadata: { name: `n${n}` } })) };
  for (const reply of [await cluster.request("POST", "/nodes", nodes), await fetch(`${url}/healthz`)])
    expect(await reply.json()).toMatchObject({ status: 503, code: "disk_full" });
  rmSync(filler);
  expect((await fetch(`${url}/healthz`)).status).toBe(200);
  await expect
    .poll(async () => (await cluster.request("PUT", "", { paused: true })).status, { timeout: 30_000 })
    .toBe(200);
  expect(await cluster.nodes()).toEqual([]);
});
