import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { residentWhileAsleep } from "../../../support/resident-memory.ts";
import { faultyLink, machine, quickCluster, refusal } from "../../support/agent.ts";
import { scratchFolder } from "../../support/process.ts";

const putOff = (status, code, seconds) => refusal(status, code, { "retry-after": String(seconds) });

/** The real agent, with a `sleep` that notes how long it was asked for, and for whom, and takes only this long. */
async function agentWithNaps(policy, sleepSeconds, prepare = (_link, _cluster) => {}) {
  const cluster = await quickCluster({ policy: { missedBeats: 120, ...policy } });
  const link = await faultyLink();
  await prepare(link, cluster);
  const bin = scratchFolder();
  const log = join(bin, "naps");
  writeFileSync(log, "");
  writeFileSync(join(bin, "sleep"), `#!/bin/sh\necho "$1 $PPID" >>'${log}'\nexec /bin/sleep ${sleepSeconds}\n`, {
    mode: 0o755,
  });
  const settings = { ROLLCALL_URL: link.url, ROLLCALL_NODE_NAME: "w1", PATH: `${bin}:${process.env.PATH}` };
  const agent = machine({ ...settings, ROLLCALL_TOKEN: await cluster.token("worker") }).start();
  const noted = () =>
    readFileSync(log, "utf8")
      .split("\n")
      .slice(0, -1)
      .map((line) => line.split(" ").map(Number));
  return {
    link,
    agent,
    pid: () => noted().at(-1)[1],
    async naps(count) {
      await expect.poll(() => noted().length, { timeout: 60_000 }).toBeGreaterThanOrEqual(count);
      return noted()
        .slice(0, count)
        .map(([seconds]) => seconds);
    },
  };
}

describe("an agent whose server is overloaded", () => {
  it.each([
    [30, 5, 15],
    [10, 3600, 7.5],
  ])("with an interval of %i s and Retry-After %i beats again at random, from %d s", async (interval, named, least) => {
    const { naps } = await agentWithNaps({ heartbeatSeconds: interval }, 0, (link) => {
      link.answer = (path) => path === "/v1/heartbeat" && putOff(503, "busy", named);
    });
    const halves = (await naps(30)).map((wait) => Math.floor(((wait - least) / (interval - least)) * 2));
    expect(new Set(halves)).toEqual(new Set([0, 1]));
  });

  it.each([
    [503, "busy"],
    [429, "rate_limited"],
  ])("waits longer and longer to register after %i", async (status, code) => {
    const { naps } = await agentWithNaps({}, 0, (link) => {
      link.answer = () => putOff(status, code, 5);
    });
    const waits = await naps(30);
    expect(Math.min(...waits)).toBeGreaterThanOrEqual(5);
    expect(waits[0]).toBeLessThan(7);
    expect(Math.max(...waits)).toBeGreaterThan(100);
    expect(new Set(waits).size).toBeGreaterThan(20);
  });
});

describe("an idle agent", () => {
  it("makes one request an interval, keeps one open, and holds under 30 MB", async () => {
    const { link, agent, naps, pid } = await agentWithNaps({ heartbeatSeconds: 30 }, 0.2, async (_, cluster) => {
      const token = await cluster.token("control-plane");
      const controlPlane = machine({
        ROLLCALL_TOKEN: token,
        ROLLCALL_NODE_NAME: "cp1",
        ROLLCALL_APISERVER_COMMAND: "true",
      }).start();
      await expect.poll(() => controlPlane.output).toMatch(/apiservers: https/);
      await controlPlane.stop();
    });
    expect((await naps(8)).slice(1)).toEqual(Array(7).fill(30));
    await expect.poll(() => residentWhileAsleep(pid())).toBeLessThan(30_000);
    await agent.stop();

    const beats = link.count("/heartbeat");
    expect([link.count("/register"), link.count("/apiservers"), link.countDoorbells(), link.requests.length]).toEqual([
      1,
      1,
      1,
      beats + 3,
    ]);
    // Every beat but the last was followed by a nap.
    await naps(beats - 1);
  });
});
