import { expect, it, onTestFinished, vi } from "vitest";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { scratchFolder } from "../local/support/process.ts";
import { adminOf } from "../support/admin.ts";

// workerd stops while its log is unread. If the thread that reads it waits for workerd then, neither goes on.
it("the local server fires its crons without ever blocking its thread", async () => {
  // With the clock held here, the next minute is always about to begin.
  vi.useFakeTimers({ toFake: ["Date"], now: new Date().setSeconds(59, 0) });
  onTestFinished(() => vi.useRealTimers());
  const secrets = { ADMIN_TOKEN: "test-admin-token", ROLLCALL_SECRET: "0123456789abcdef".repeat(4) };
  const { url, stop } = await startLocalWorker({ port: 0, stateDir: scratchFolder(), secrets });
  onTestFinished(stop);
  const block = vi.spyOn(Atomics, "wait");
  const cluster = adminOf({ url, adminToken: secrets.ADMIN_TOKEN }, "demo");
  await cluster.put({});

  const succeeded = async () => (await cluster.call("GET", "")).reconcilers.filter((run) => run.succeededAt);
  await expect.poll(succeeded, { timeout: 60_000 }).not.toEqual([]);

  expect(block).not.toHaveBeenCalled();
}, 180_000);
