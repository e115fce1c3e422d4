import { readFileSync } from "node:fs";
import { Readable } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { Client, clusterPath } from "../api/client.ts";
import type { Event, Page } from "../api/replies.ts";
import { run } from "../program.ts";
import type { Server, StandInCloud } from "./cloud.ts";
import type { Narrator } from "./narrator.ts";

const CLUSTER = "demo";

const PATH = clusterPath(CLUSTER);
const PATIENCE_MS = 180_000;
const NARRATED = ["NodeSilent", "NodeKept", "NodeRemoved", "MachineCreated", "NodeReady"];

export interface Stage {
  url: string;
  adminToken: string;
  cloud: StandInCloud;
  narrator: Narrator;
}

/** The demo's plot. It runs the real command, and all that it reports is read back from the API. */
export class Story {
  readonly #stage: Stage;
  readonly #client: Client;
  #lastEventId = 0;

  constructor(stage: Stage) {
    this.#stage = stage;
    this.#client = new Client({ url: stage.url, token: stage.adminToken });
  }

  async #rollcall(line: string, input = ""): Promise<void> {
    const { url, adminToken, narrator } = this.#stage;
    narrator.command(`rollcall ${line}`);
    const env = { ...process.env, ROLLCALL_URL: url, ROLLCALL_ADMIN_TOKEN: adminToken, ROLLCALL_CLUSTER: CLUSTER };
    const { stdout } = process;
    const code = await run(line.split(" "), {
      stdin: Readable.from([Buffer.from(input)]),
      stdout,
      stderr: stdout,
      env,
    });
    if (code !== 0) throw new Error(`The demo cannot go on, since rollcall ${line} failed.`);
  }

  /** Runs the reconcilers, as the crons would each minute, and returns what has happened since the last time. */
  async reconcile(): Promise<Event[]> {
    const failure = [...this.#stage.cloud.servers.values()].map(({ machine }) => machine.failure()).find(Boolean);
    if (failure) throw new Error(failure);
    await this.#client.send({ method: "POST", path: `${PATH}/reconcile` });
    const { items } = await this.#client.get<Page<Event>>(`${PATH}/events`, { limit: 1000 });
    const news = items.filter(({ id }) => id > this.#lastEventId).toReversed();
    this.#lastEventId = items[0]?.id ?? 0;
    return news;
  }

  async #narrateUntil(what: string, isDone: (events: Event[]) => boolean): Promise<Event[]> {
    const events: Event[] = [];
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(1000)) {
      const news = (await this.reconcile()).filter(({ reason }) => NARRATED.includes(reason));
      for (const event of news) this.#stage.narrator.event(event);
      events.push(...news);
      if (isDone(events)) return events;
    }
    throw new Error(`Gave up waiting for ${what}.`);
  }

  async build(): Promise<void> {
    const { narrator, cloud } = this.#stage;
    const file = readFileSync(new URL("cluster.yaml", import.meta.url), "utf8").replace("STAND_IN", cloud.endpoint);
    narrator.act("1. A file becomes a cluster.", "", file.trimEnd().replace(/^/gm, "    "));
    narrator.say("", "Rollcall will warn that real machines could not reach it on loopback. These ones can.");
    await this.#rollcall("apply -f - --wait --timeout 3m", file);
    await this.reconcile();
    await this.#rollcall("get nodes");
  }

  /** Returns the machine that died, and the one that only fell silent. */
  async fail(): Promise<[Server, Server]> {
    const { narrator, cloud } = this.#stage;
    const [dead, cutOff] = [...cloud.servers.values()].filter(({ name }) => name.includes("workers")) as [
      Server,
      Server,
    ];
    narrator.act(
      "2. Two workers go quiet, and look alike.",
      `The cloud loses ${dead.name}. The machine of ${cutOff.name} keeps running, but its agent dies.`,
      "Silence removes nothing. Only two lookups, 15 s apart, that both find no machine are evidence enough.",
      "",
    );
    cloud.destroy(dead);
    cutOff.machine.cutPower();
    await this.#narrateUntil("the replacement", (events) => events.some(({ reason }) => reason === "NodeReady"));
    await this.reconcile();
    return [dead, cutOff];
  }

  async explain(dead: Server, cutOff: Server): Promise<void> {
    const { narrator, url } = this.#stage;
    narrator.act("3. The dead machine has been replaced, and the silent one is kept.");
    await this.#rollcall("doctor");
    const pageOf = ({ name }: Server): string => `${url}/dashboard/clusters/${CLUSTER}/nodes/${name}`;
    narrator.say("", `Why was it removed?    ${pageOf(dead)}`, `Why is it still here?  ${pageOf(cutOff)}`);
  }
}
