import { describe, expect, it } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { Semaphore } from "../../../src/lib/semaphore.ts";
import { advance, call, ok } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { meteredDatabase } from "../support/meter.ts";

const settle = () => new Promise((resolve) => setTimeout(resolve, 1));

describe("a crowd of registrations", () => {
  it("that cannot share a commit reaches D1 a few at a time", async () => {
    const cluster = await createCluster();
    let [underWay, most] = [0, 0];
    const { bindings } = meteredDatabase((sql) => {
      if (sql.includes('from "join_tokens" inner join')) underWay += 1;
      if (sql.includes('insert into "nodes"')) underWay -= 1;
      most = Math.max(most, underWay);
    });
    const bearer = cluster.tokens["control-plane"];
    const register = (_, n) =>
      ok(call("POST", "/v1/register", { bearer, body: cluster.application(`w${n}`), bindings }));
    await Promise.all(Array.from({ length: 40 }, register));
    expect(most).toBe(limits.registrationsAtOnce);
  });

  it("is served in order, refused past the queue's bound, and not held up by a request that failed or is lost", async () => {
    const semaphore = new Semaphore(1, 2);
    const started = [];
    const enter = (name, work = async () => {}) => semaphore.pass(() => started.push(name) && work());
    enter("lost", () => new Promise(() => {}));
    const failing = expect(enter("failing", () => Promise.reject(new Error("fault")))).rejects.toThrow("fault");
    enter("third");
    expect(await enter("one too many")).toBe(false);
    await settle();
    expect(started).toEqual(["lost"]);

    advance(2);
    expect(await enter("last")).toBe(true);
    await failing;
    expect(started).toEqual(["lost", "failing", "third", "last"]);
  });
});
