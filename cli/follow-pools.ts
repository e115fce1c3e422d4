import { type Command, Option } from "commander";
import { poll } from "./api/client.ts";
import type { Cluster, Machine, MachinePool } from "./api/replies.ts";
import { duration } from "./options.ts";
import { timeSpan } from "./output/layout.ts";
import { getOne, kinds } from "./resources/kinds.ts";
import { isSettled, listPools } from "./resources/machine-pools.ts";
import type { Session } from "./session.ts";

const POLL_SECONDS = 2;
/** Each pass costs calls to the cloud, whose rate is limited. */
const NUDGE_MS = 10_000;

export interface WaitOptions {
  wait?: true;
  timeout: number;
}

export function withTimeout(command: Command): Command {
  return command.addOption(
    new Option("--timeout <duration>", "how long to wait").argParser(duration).default(3600, "1h"),
  );
}

export function withWait(command: Command): Command {
  return withTimeout(command.option("--wait", "show each machine's progress until the work is done"));
}

/** By subject, what there is to say now. */
function linesOf(pools: MachinePool[]): Map<string, string> {
  const ofMachine = ({ name, state, message }: Machine): [string, string] => [
    `machine/${name}`,
    [state, message ?? []].flat().join(": "),
  ];
  const ofPool = ({ name, waiting, lastError }: MachinePool): [string, string] => [
    `machine-pool/${name}`,
    lastError ?? waiting ?? "",
  ];
  return new Map(pools.flatMap((pool) => [...pool.machines.map(ofMachine), ofPool(pool)]));
}

/** The next pass would move it on, and the cron's may be a minute away. */
function isRipe({ state, nodeStatus }: Machine): boolean {
  return (state === "Booting" && nodeStatus === "Ready") || state === "Draining" || state === "Deleting";
}

function whyUnfinished(pools: MachinePool[]): string {
  const notes = [...linesOf(pools.filter((pool) => !isSettled(pool)))].filter(([, text]) => text && text !== "Running");
  return notes
    .slice(0, 5)
    .map(([subject, text]) => `${subject}: ${text}`)
    .join(" ");
}

/** Shows progress until each of the pools is settled or gone, and fails with the cause if one cannot be. */
export async function followPools(session: Session, names: string[] | "all", timeout: number): Promise<void> {
  const { out } = session;
  const client = await session.client();
  const cluster = await getOne<Cluster>(session, kinds.cluster, await session.cluster());
  const startedAt = Date.now();
  let [shown, nudgedAt, isDue] = [new Map<string, string>(), 0, true];
  const read = async (): Promise<MachinePool[]> => {
    if (isDue && Date.now() - nudgedAt >= NUDGE_MS) {
      nudgedAt = Date.now();
      await client.send({ method: "POST", path: await session.path("/reconcile") });
    }
    return (await listPools(session)).filter(({ name }) => names === "all" || names.includes(name));
  };
  for await (const pools of poll(read, POLL_SECONDS, (text) => out.warn(text))) {
    const lines = linesOf(pools);
    const gone = [...shown.keys()].filter((subject) => !lines.has(subject)).map((subject) => [subject, "Gone"]);
    const news = [...[...lines].filter(([subject, text]) => text && shown.get(subject) !== text), ...gone];
    out.note(...news.map(([subject, text]) => `${timeSpan(Date.now() - startedAt).padStart(4)}  ${subject} ${text}`));
    shown = lines;
    if (pools.every(isSettled)) return;
    isDue = pools.some(({ machines, deleting }) => deleting || machines.some(isRipe));
    const halted = pools.find((pool) => pool.halted !== null && !pool.deleting && !isSettled(pool));
    if (halted) throw new Error(`machine-pool/${halted.name} is halted. ${halted.halted}`);
    if (cluster.paused) throw new Error("The cluster is paused, so no machine is created or deleted.");
    if (Date.now() - startedAt > timeout * 1000) {
      throw new Error(
        `Not done after ${timeSpan(timeout * 1000)}, and Rollcall goes on with it. ${whyUnfinished(pools)}`,
      );
    }
  }
}
