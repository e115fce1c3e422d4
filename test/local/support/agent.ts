import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { inject, onTestFinished } from "vitest";
import { adminOf } from "../../support/admin.ts";
import { launchForTest, runToEnd, scratchFolder } from "./process.ts";

export const server = inject("server");
export const agentScript = await (await fetch(`${server.url}/agent`)).text();

/** Heartbeats each second, but is slow to call a node silent, so that a busy machine fails no test. */
export async function quickCluster(settings = {}) {
  const cluster = adminOf(server, `c-${randomUUID()}`);
  await cluster.put({ policy: { heartbeatSeconds: 1, missedBeats: 120 }, ...settings });
  return cluster;
}

/** A pretend machine: a folder, and the settings that its agent runs with. */
export function machine(settings) {
  const dir = scratchFolder();
  const envWith = (more) => ({
    PATH: process.env.PATH,
    ROLLCALL_DIR: dir,
    ROLLCALL_FOREGROUND: "1",
    ROLLCALL_INSTANCE_DATA: join(dir, "instance-data.json"),
    ROLLCALL_ADDRESS: "127.0.0.1",
    ...settings,
    ...more,
  });
  return {
    dir,
    read: (file) => (existsSync(join(dir, file)) ? readFileSync(join(dir, file), "utf8") : undefined),
    start: (more, script = agentScript) => launchForTest(["dash"], { stdin: script, env: envWith(more) }),
    run: (command, more) => runToEnd(["dash", "-s", ...command.split(" ")], { stdin: agentScript, env: envWith(more) }),
  };
}

/** The agent's script, with this in place of its commands. */
export const withAgentFunctions = (code) => agentScript.replace(/\{ main "\$@"; \}\n$/, () => code);

/** Calls the agent's own functions. */
export async function callAgent(code, ...args) {
  const stdin = withAgentFunctions(code);
  return (await runToEnd(["dash", "-s", "--", ...args], { stdin })).stdout;
}

/** One of Rollcall's refusals, as a link's answer. */
export const refusal = (status, code, headers) => [
  status,
  JSON.stringify({ code }),
  { "content-type": "application/problem+json", ...headers },
];

/** Stands between an agent and the server. `answer` may return `[status, body, headers]` to reply in its place. */
export async function faultyLink() {
  const link = {
    requests: [],
    answer: (_path) => undefined,
    count: (path) => link.requests.filter((request) => request.path.endsWith(path)).length,
    countDoorbells: () => link.requests.filter((request) => request.path.includes("/doorbell?")).length,
  };
  const proxy = createServer(async (request, response) => {
    const body = await text(request);
    link.requests.push({ method: request.method, path: request.url, body });
    const hangUp = new AbortController();
    const { signal } = hangUp;
    response.on("close", () => hangUp.abort());
    const forward = async () => {
      const { authorization, accept } = request.headers;
      const init = { method: request.method, headers: { authorization, accept }, body: body || undefined, signal };
      const reply = await fetch(`${server.url}${request.url}`, init);
      return [reply.status, await reply.text(), { "content-type": reply.headers.get("content-type") ?? "" }];
    };
    try {
      const [status, reply, headers] = (await link.answer(request.url, forward)) || (await forward());
      response.writeHead(status, headers).end(reply);
    } catch (error) {
      // An agent that stops hangs up on its held request.
      if (!signal.aborted) throw error;
    }
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => void proxy.close());
  return Object.assign(link, { url: `http://127.0.0.1:${proxy.address().port}` });
}
