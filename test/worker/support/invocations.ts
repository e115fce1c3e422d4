import { env } from "cloudflare:workers";
import { vi } from "vitest";
import { runCron } from "../../../src/cron/index.ts";
import { openServices } from "../../../src/db/services.ts";
import worker from "../../../src/index.ts";
import { meteredDatabase } from "./meter.ts";
import { network } from "./network.ts";

export const sum = (invocations, count) => invocations.reduce((total, each) => total + each[count], 0);
export const most = (invocations, count) => Math.max(...invocations.map((each) => each[count]));

/**
 * Counts what Cloudflare would, for each request, cron trigger and pass of a cluster's object from now on. They must
 * come one at a time. `during` returns the invocations that some work made.
 */
export function meterInvocations() {
  const invocations = [];
  let subrequests = 0;
  vi.stubGlobal("fetch", (input, init) => {
    subrequests += 1;
    return network.fetch(input, init);
  });
  // Time stands still here, so clusters need not be spaced out. They take turns, so that each has its own subrequests.
  vi.spyOn(scheduler, "wait").mockResolvedValue();
  let turn = Promise.resolve();

  async function metered(what, invoke) {
    const { usage, statements, bindings } = meteredDatabase();
    let objectCalls = 0;
    const counted = (getByName) => ({
      getByName(name) {
        objectCalls += 1;
        return getByName(name);
      },
    });
    const run = (cluster, trigger) => {
      turn = turn.then(() =>
        metered("pass", async (own) => runCron(await openServices({ ...env, ...own }), trigger, cluster)),
      );
      return turn;
    };
    const objects = {
      DOORBELLS: counted((name) => env.DOORBELLS.getByName(name)),
      RECONCILERS: counted(() => ({ run })),
    };
    subrequests = 0;
    const result = await invoke({ ...bindings, ...objects });
    invocations.push({ what, ...usage, statements: statements(), subrequests, objectCalls });
    subrequests = 0;
    return result;
  }

  for (const kind of ["fetch", "scheduled"]) {
    const handle = worker[kind];
    vi.spyOn(worker, kind).mockImplementation((event, given, context) =>
      metered(kind === "fetch" ? new URL(event.url).pathname : "cron", (own) =>
        handle(event, { ...given, ...own }, context),
      ),
    );
  }
  return {
    invocations,
    async during(work) {
      const before = invocations.length;
      await work();
      return invocations.slice(before);
    },
  };
}
