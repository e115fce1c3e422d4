import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { beforeAll, expect, it, onTestFinished } from "vitest";
import { defaultTopics, topicNames } from "../../src/monitoring/rules/topics.ts";
import { launchForTest, scratchFolder } from "../local/support/process.ts";
import { createCluster, server } from "./support/cluster.ts";

// The examples in docs/monitoring.md, run against the real Prometheus and a real receiver.

const manual = readFileSync("docs/monitoring.md", "utf8");
const example = (start) => manual.split(/^```\w*\n/m).find((block) => block.startsWith(start));
const metricsIn = (source) => [...new Set(source.match(/\brollcall_[a-z_]+/g))].sort();

function writeScratch(name, content) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}

function promtool(args, input) {
  const { status, stdout, stderr, error } = spawnSync("promtool", args, { input, encoding: "utf8" });
  expect(status, `${error ?? ""}${stdout}${stderr}`).toBe(0);
  return stdout;
}

async function listen(handler) {
  const listener = createServer(handler).listen(0, "127.0.0.1");
  await once(listener, "listening");
  onTestFinished(() => void listener.close());
  return listener.address().port;
}

let cluster;
let metrics;

beforeAll(async () => {
  cluster = await createCluster("prod");
  await cluster.boot("cp1", { role: "control-plane" });
  await cluster.call("POST", "/reconcile");
  const response = await fetch(`${server.url}/metrics`, { headers: { authorization: `Bearer ${server.readToken}` } });
  metrics = await response.text();
});

it("promtool accepts /metrics", () => {
  expect(metrics).toContain('rollcall_nodes{cluster="prod",role="control-plane",status="Ready"} 1\n');
  // Its lint objects to this one name, which is released.
  promtool(["check", "metrics"], metrics.replaceAll("rollcall_machine_pool_count", "rollcall_machine_pool_wanted"));
});

it("the alert rules fire when they should, and no sooner", () => {
  expect(promtool(["test", "rules", "test/browser/alert-rules.yaml"])).toContain("SUCCESS");
});

it("the manual names the metrics and reasons that there are", () => {
  expect(metricsIn(manual)).toEqual(metricsIn(metrics));
  const reasonsIn = (row) => new RegExp(`^\\| ${row} \\|(.*)`, "m").exec(manual)[1].match(/\w+/g);
  expect(reasonsIn("By default")).toEqual(defaultTopics);
  expect([...defaultTopics, ...reasonsIn("If named")]).toEqual(topicNames);
});

it("Prometheus scrapes Rollcall, and the node that it discovers", async () => {
  const exporterPort = await listen((_, response) => response.end("exporter_answer 42\n"));
  const config = example("scrape_configs:")
    .replaceAll("https", "http")
    .replaceAll("rollcall.example.com", new URL(server.url).host)
    .replaceAll("/etc/prometheus/read-token", writeScratch("read-token", `${server.readToken}\n`))
    .replace("9100", exporterPort);
  const prometheus = launchForTest([
    "prometheus",
    `--config.file=${writeScratch("prometheus.yaml", `global: { scrape_interval: 2s }\n${config}`)}`,
    `--storage.tsdb.path=${scratchFolder()}`,
    "--web.listen-address=127.0.0.1:0",
  ]);
  const listening = /Listening on.* address=(127\.0\.0\.1:[1-9]\d*)/;
  await expect.poll(() => prometheus.output).toMatch(listening);
  const values = (query) => async () => {
    const reply = await fetch(`http://${listening.exec(prometheus.output)[1]}/api/v1/query?query=${query}`);
    return (await reply.json()).data.result.map(({ value }) => value[1]);
  };
  await expect.poll(values('rollcall_apiservers{cluster="prod"}')).toEqual(["1"]);
  await expect.poll(values('exporter_answer{node="cp1"}')).toEqual(["42"]);

  const { panels } = JSON.parse(readFileSync("examples/monitoring/grafana-dashboard.json", "utf8"));
  const queries = panels.flatMap(({ targets }) => targets.map(({ expr }) => expr.replaceAll("$cluster", "prod")));
  expect(metricsIn(metrics)).toEqual(expect.arrayContaining(metricsIn(queries.join())));
  const answers = await Promise.all(queries.map((query) => values(encodeURIComponent(query))()));
  expect(answers[0]).toEqual(["1"]);
});

it("the manual's code verifies a webhook, and a redirect is not followed", async () => {
  const { isFromRollcall } = await import(writeScratch("verify.mjs", example("import { createHmac")));
  const requests = [];
  const port = await listen(async (request, response) => {
    requests.push({ path: request.url, headers: request.headers, body: await text(request) });
    response.writeHead(request.url === "/moved" ? 307 : 204, { location: "/hook" }).end();
  });
  const { secret } = await cluster.call("PUT", "/webhooks/ops", { url: `http://127.0.0.1:${port}/hook` });
  await cluster.boot("w1");
  await cluster.call("DELETE", "/nodes/w1?force=true");
  await cluster.call("POST", "/reconcile");
  await expect.poll(() => requests.length).toBe(1);
  const [{ headers, body }] = requests;
  expect(JSON.parse(body).text).toContain("rollcall describe node w1 -c prod");
  expect(isFromRollcall(headers, body, secret)).toBe(true);
  expect(isFromRollcall(headers, body.replace("w1", "w2"), secret)).toBe(false);

  await cluster.call("PUT", "/webhooks/moved", { url: `http://127.0.0.1:${port}/moved` });
  expect((await cluster.request("POST", "/webhooks/moved/test")).status).toBe(422);
  expect(requests.map(({ path }) => path)).toEqual(["/hook", "/moved"]);
});
