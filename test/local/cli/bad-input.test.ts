import { describe, expect, it } from "vitest";
import { faultyLink } from "../support/agent.ts";
import { cliCluster, connected, reply, rollcall } from "../support/cli.ts";

const MiB = 1024 * 1024;
const lines = (count, line) => Array.from({ length: count }, (_, index) => `${line(index)}\n`).join("");
const failure = (cause) => ({ code: 1, stderr: expect.stringMatching(cause) });

describe.each([
  "apply -f -",
  "set cluster NAME -f -",
  "create nodes -f -",
  "adopt -f -",
  "create token --role worker -f -",
])("%s names the cause", (line) => {
  it.each([
    ["aliases that double", `a0: &a0 []\n${lines(39, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)}`, /aliases/],
    ["an alias that holds itself", "a: &a [*a]", /alias/],
    ["deep nesting", `a: ${"[".repeat(100_000)}`, /nests more than/],
  ])("of %s", async (_, stdin, cause) => {
    const { name, cli } = await cliCluster();
    expect(await cli(line.replace("NAME", name), { stdin })).toMatchObject(failure(cause));
  });
});

it("a file of 40,000 keys is read to its end", async () => {
  const { cli } = await cliCluster();
  const stdin = `kind: Cluster\nname: a\n${lines(40_000, (n) => `k${n}: 1`)}`;
  expect(await cli("apply -f -", { stdin })).toMatchObject(failure(/k0|more than/));
});

it.each([
  [9, /takes 8/],
  [21, /is over 20/],
])("a manifest of %i MiB is refused before it is sent", async (size, cause) => {
  const { cli } = await cliCluster();
  expect(await cli("create manifest big -f -", { stdin: "#".repeat(size * MiB) })).toMatchObject(failure(cause));
});

it("a file of nodes that is too large for a request goes in pages, and none does if its last node is wrong", async () => {
  const { cli, ok, nodes } = await cliCluster();
  const node = (n) => JSON.stringify({ metadata: { name: `n${n}`, annotations: { a: "x".repeat(100_000) } } });
  const stdin = lines(100, node);
  expect(await cli("create nodes -f -", { stdin: `${stdin}${node("_")}` })).toMatchObject(failure(/n_/));
  expect(await nodes()).toEqual([]);
  await ok("create nodes -f -", { stdin });
  expect(await nodes()).toHaveLength(100);
});

it.each([
  [{}, /an empty object/],
  [{ items: 1 }, /not a list/],
  [{ items: [], next: "same" }, /in a circle/],
])("a server that answers %j is named as the cause", async (answer, cause) => {
  const link = await faultyLink();
  link.answer = () => reply(answer);
  expect(await rollcall("get clusters", { env: { ...connected, ROLLCALL_URL: link.url } })).toMatchObject(
    failure(cause),
  );
});
