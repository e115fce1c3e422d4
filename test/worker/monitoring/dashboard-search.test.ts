import { describe, expect, it } from "vitest";
import { admin, ok, query } from "../support/api.ts";
import { createCluster } from "../support/cluster.ts";
import { browse, insertWorkers, tilesOn } from "./support.ts";

const PROD = "/dashboard/clusters/prod";
const chipsOn = ({ text }) =>
  /class="chips".*?<\/nav>/s
    .exec(text)[0]
    .replace(/<[^>]*>|^[^>]*>/g, " ")
    .trim()
    .replace(/\s+/g, " ");

async function mixedCluster() {
  const cluster = await createCluster({ podCIDRs: ["10.64.0.0/10"] });
  await insertWorkers(cluster, 199);
  await query("update nodes set ready = 0 where name glob 'n1[0-7]'");
  await query("update nodes set ready = 0, ever_ready = 0 where name glob 'n2[0-7]'");
  await query("update nodes set last_seen = 1 where name glob 'n3[0-4]'");
  return { cluster, visit: await browse() };
}

describe("a cluster's filter", () => {
  it("lists all that are not Ready with one control", async () => {
    const { visit } = await mixedCluster();
    expect(chipsOn(await visit(PROD))).toBe("All 199 All but Ready 21 Ready 178 Joining 8 NotReady 8 Unknown 5");
    expect(tilesOn(await visit(`${PROD}?status=AnyButReady`))).toHaveLength(21);
  });

  it("counts what the search finds, and puts the exact match first", async () => {
    const page = await (await mixedCluster()).visit(`${PROD}?q=N1`);
    expect(chipsOn(page)).toBe("All 111 All but Ready 8 Ready 103 NotReady 8");
    expect(tilesOn(page).slice(0, 2)).toEqual(["n1", "n10"]);
  });

  it("stays visible when nothing passes it, and offers what it hides", async () => {
    const page = await (await mixedCluster()).visit(`${PROD}?status=Stopped&q=n199`);
    expect(chipsOn(page)).toBe("All 1 Ready 1 Stopped 0");
    expect(page.words).toContain("No node matches. Show 1 node of another status");
  });

  it("offers a removed node", async () => {
    const { cluster, visit } = await mixedCluster();
    await ok(cluster.remove("n199"));
    expect((await visit(`${PROD}?q=n199`)).text).toMatch(
      /href="[^"]*q=n199[^"]*Removed">Show 1 removed node|href="[^"]*Removed[^"]*n199">Show 1 removed node/,
    );
  });
});

it("one search finds nodes in all of a token's clusters, and in no other", async () => {
  const [prod, other] = [await createCluster(), await createCluster({}, "other")];
  for (const name of ["db-10", "db-1", "web"]) await prod.boot(name);
  await other.boot("db-1");
  await ok(other.remove("db-1"));
  const found = async (token) =>
    (await (await browse(token))("/dashboard/search?q=db-1")).words
      .match(/db-\d+ in \w+ \S+ \w+/g)
      .map((row) => row.replace(/ \S+( \w+)$/, "$1"));
  expect(await found()).toEqual(["db-1 in prod Ready", "db-1 in other Removed", "db-10 in prod Ready"]);
  const { token } = await ok(admin("POST", "/v1/admin-tokens", { name: "ada", access: "read", clusters: ["other"] }));
  expect(await found(token)).toEqual(["db-1 in other Removed"]);
});
