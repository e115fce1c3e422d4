import { expect, it } from "vitest";
import { limits } from "../../../src/lib/limits.ts";
import { clusterOn, passes } from "../support/clouds.ts";

const MiB = 1024 * 1024;

it.each([
  ["has no end", new Uint8Array(MiB).fill(32), limits.cloudReplyBytes + 2 * MiB],
  ["is short, and would fill the memory once it is parsed", new TextEncoder().encode("[],".repeat(MiB)), 3 * MiB],
])("a cloud's reply that %s is no answer", async (what, part, mostBytes) => {
  const { cluster, cloud, nodes } = await clusterOn("hetzner", 2);
  await passes(1, 10, nodes);
  cloud.machines.delete(1);
  const replies = [];
  cloud.intercept = () => {
    const reply = { bytes: 0 };
    replies.push(reply);
    const pull = (controller) => {
      if (reply.bytes > 0 && what !== "has no end") return controller.close();
      reply.bytes += part.length;
      controller.enqueue(part.slice());
    };
    return new Response(new ReadableStream({ pull }));
  };

  await passes(3, 120, [nodes[1]]);

  expect((await cluster.node("n1")).kept.why).toBe("CloudUnknown");
  expect(await cluster.events("CloudUnavailable")).toMatchObject([{ message: expect.stringContaining("too large") }]);
  expect(Math.max(...replies.map(({ bytes }) => bytes))).toBeLessThanOrEqual(mostBytes);
});
