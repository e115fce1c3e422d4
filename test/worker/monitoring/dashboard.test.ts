import { describe, expect, it } from "vitest";
import { admin, call, fireCrons, ok, query } from "../support/api.ts";
import { clusterOn, passes } from "../support/clouds.ts";
import { createCluster, elapse, SILENCE } from "../support/cluster.ts";
import { pretendCluster } from "../support/kubeadm.ts";
import { meteredDatabase } from "../support/meter.ts";
import { browse, insertUpgrade, insertWorkers, tilesOn } from "./support.ts";

const PROD = "/dashboard/clusters/prod";

const linkTo = ({ text }, label) => new RegExp(`href="([^"#]+)[^>]*>${label}<`).exec(text)[1].replaceAll("&amp;", "&");

describe("the dashboard", () => {
  it("sends a strict policy with every page, and shows a problem as a page", async () => {
    await createCluster();
    const visit = await browse();
    for (const [path, status, words] of [
      ["/dashboard", 200, "prod 0 nodes"],
      ["/dashboard/sign-in", 200, "Token"],
      [PROD, 200, "No node is on the roll"],
      [`${PROD}?status=Fine`, 422, "status"],
      [`${PROD}/nodes/w1`, 404, "has never had a node named w1"],
      ["/dashboard/clusters/nowhere", 404, "no cluster named nowhere"],
      ["/dashboard/%3Cscript%3E", 404, "There is no route"],
    ]) {
      const page = await visit(path);
      expect(page, path).toMatchObject({ status, words: expect.stringContaining(words) });
      expect(page.text).toMatch(/^<!doctype html>/);
      expect(page.text).not.toContain("<script>");
      expect(page.headers.get("content-type")).toMatch(/^text\/html/);
      expect(page.headers.get("content-security-policy")).toMatch(/^default-src 'none'(; [\w-]+ '(self|none)')+$/);
    }
    const page = await visit("/dashboard");
    expect(page.headers.get("cache-control")).toBe("no-store");
    const style = await call("GET", /href="([^"]+\.css)"/.exec(page.text)[1]);
    expect([style.status, style.headers.get("cache-control")]).toEqual([200, expect.stringMatching(/immutable/)]);
  });

  it("puts the nodes that need a look first, and filters them", async () => {
    const cluster = await createCluster();
    const alive = [
      await cluster.boot("a", { labels: { disk: "ssd" }, addresses: ["10.9.9.9"] }),
      await cluster.boot("cp", { role: "control-plane" }),
    ];
    await cluster.boot("z-silent", { providerID: "hcloud://77" });
    await cluster.boot("gone");
    await ok(cluster.remove("gone"));
    await elapse(SILENCE, alive);
    const visit = await browse();
    for (const [filter, names] of Object.entries({
      "q=&role=&status=": ["z-silent", "cp", "a"],
      "status=Unknown": ["z-silent"],
      "status=Removed": ["gone"],
      "status=Ready&role=worker": ["a"],
      "q=SILENT": ["z-silent"],
      "q=10.9.9": ["a"],
      "q=hcloud://77": ["z-silent"],
      "q=disk%3Dssd": ["a"],
      "q=disk%3Dss": [],
      "q=%25": [],
      "page=9": ["z-silent", "cp", "a"],
    })) {
      expect(tilesOn(await visit(`${PROD}?${filter}`)), filter).toEqual(names);
    }
  });

  it("shows 5,000 nodes in pages of bounded size, in a few queries", async () => {
    await insertWorkers(await createCluster({ podCIDRs: ["10.64.0.0/10"] }), 5000);
    await query("update nodes set last_seen = 1 where name = 'n999'");
    const visit = await browse();
    const { usage, bindings } = meteredDatabase();
    const first = await visit(PROD, bindings);
    expect(tilesOn(first).slice(0, 2)).toEqual(["n999", "n1"]);
    expect(first.words).toMatch(/Ready 4,999 Unknown 1 .*Page 1 of 42 · 5,000 nodes.*11,384 of 16,384 free/);
    expect(first.text.length).toBeLessThan(50_000);
    expect(usage).toMatchObject({ queries: 5, rowsWritten: 0 });
    expect(new Set([...tilesOn(first), ...tilesOn(await visit(linkTo(first, "Next")))]).size).toBe(240);
    expect(tilesOn(await visit(`${PROD}?page=42`))).toHaveLength(80);
  });

  it("shows the apiservers, etcd's quorum and an upgrade, and says what is wrong", async () => {
    const cluster = await pretendCluster();
    const [first, second, third] = await cluster.joinAll("cp1", "cp2", "cp3");
    await insertUpgrade(cluster, "paused", ["done", "skipped", "failed", "pending"], "<b>a budget</b> refuses");
    await cluster.run(10);
    const visit = await browse();
    const page = await visit(PROD);
    expect(page.words).toContain(`3 published cp1 https://${first.address}:6443`);
    expect(page.words).toMatch(/Has quorum.*3 of 3 voters healthy, with 1 to spare/);
    expect(page.words).toMatch(/The upgrade has failed.*rollcall rollout status -c prod/);
    expect(page.words).toMatch(/v1.33.5 to v1.34.3 2 of 4 steps.* w3 failed: drain &lt;b&gt;a budget/);

    second.dead = true;
    third.dead = true;
    await cluster.run(400);
    expect((await visit(PROD)).words).toMatch(/No quorum.*1 of 3 voters healthy, and 2 are needed/);
    expect((await visit("/dashboard")).words).toMatch(
      /etcd has lost quorum 2 control-plane nodes are silent The upgrade has failed Reconcilers are behind/,
    );
  });

  it("says why a node is still here, and then why it was removed", async () => {
    const { cloud, nodes, boot } = await clusterOn("hetzner", 2);
    await fireCrons();
    const visit = await browse();
    const words = async (suffix = "") => (await visit(`${PROD}/nodes/n1${suffix}`)).words;
    expect(await words()).toMatch(/n1 Ready Why is it still here\? It is heartbeating/);

    cloud.machines.delete([...cloud.machines.keys()][0]);
    await elapse(SILENCE, [nodes[1]]);
    expect(await words()).toMatch(/n1 Unknown .*silence never removes a node/);
    await fireCrons();
    expect(await words()).toMatch(/AwaitingSecondLookup Its machine is missing.*Its cloud Said absent/);
    await passes(1, 125, [nodes[1]]);
    const removed = /n1 Removed .*Why was it removed\? Absent It is silent, and two lookups/;
    expect(await words()).toMatch(removed);
    expect(await words()).toMatch(/NodeRemoved.*cloudAnswer absent.*NodeSilent.*NodeKept.*NodeReady.*NodeRegistered/);
    expect(await words()).not.toContain("n2");

    await boot(1);
    expect(await words()).toMatch(/n1 Ready .*Other machines of this name Absent/);
    expect(await words()).not.toContain("NodeRemoved");
    expect((await visit(`${PROD}/nodes/n2?id=${nodes[0].id}`)).status).toBe(404);
    await query("delete from events");
    expect(await words(`?id=${nodes[0].id}`)).toMatch(removed);
  });

  it("offers a deletion only where no cloud will decide, and not once the node is back", async () => {
    const node = await (await createCluster()).boot("w1");
    const visit = await browse();
    await passes(1, SILENCE);
    expect((await visit(`${PROD}/nodes/w1`)).words).toContain("rollcall delete node w1 -c prod");
    await ok(node.beat());
    const { words } = await visit(`${PROD}/nodes/w1`);
    expect(words).toContain("Why is it still here? It is heartbeating");
    expect(words).not.toContain("rollcall delete");
  });

  it("pages back through events", async () => {
    const cluster = await createCluster();
    const items = Array.from({ length: 60 }, (_, n) => ({
      kind: "Node",
      apiVersion: "v1",
      metadata: { name: `p${n}` },
    }));
    await ok(admin("POST", `${cluster.path}/nodes`, { kind: "List", apiVersion: "v1", items }));
    const visit = await browse();
    const first = await visit(`${PROD}/events`);
    const second = await visit(linkTo(first, "Older events"));
    const ids = [...(first.text + second.text).matchAll(/id="event-(\d+)"/g)].map(([, id]) => Number(id));
    expect(ids.reverse()).toEqual((await cluster.events()).map(({ id }) => id));
    expect(second.words).not.toContain("Older events");
  });
});
