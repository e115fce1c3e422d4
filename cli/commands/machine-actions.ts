import type { Command } from "commander";
import type { MachinePool } from "../api/replies.ts";
import { UsageError } from "../errors.ts";
import { followPools, type WaitOptions, withWait } from "../follow-pools.ts";
import { once, wholeNumber, withConfirmation, withDryRun, withExamples } from "../options.ts";
import { getOne, kindCommand, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";

type Options = ChangeOptions & WaitOptions;

async function finish(
  session: Session,
  pool: MachinePool | undefined,
  summary: string,
  options: Options,
): Promise<void> {
  session.report(pool, summary, options);
  if (pool && options.wait) await followPools(session, [pool.name], options.timeout);
}

async function scale(session: Session, name: string, options: Options & { count: number }): Promise<void> {
  const { count } = options;
  const before = await getOne<MachinePool>(session, kinds.machinePool, name);
  const title = titleOf(kinds.machinePool, name);
  if (count < before.count) {
    await session.confirm(
      `Drain and delete ${before.count - count} machine(s) of ${title} in cluster ${await session.cluster()}`,
      options,
    );
  }
  const call = { method: "PUT", path: await pathOf(session, kinds.machinePool, name), body: { count } } as const;
  await finish(
    session,
    await session.change(call, options),
    `${title} scaled from ${before.count} to ${count}`,
    options,
  );
}

async function replaceOne(session: Session, name: string, options: Options): Promise<void> {
  await session.confirm(
    `Create a new machine, and then drain and delete ${name} of cluster ${await session.cluster()}`,
    options,
  );
  const call = { method: "POST", path: `${await pathOf(session, kinds.machine, name)}/replace` } as const;
  await finish(session, await session.change(call, options), `${name} is being replaced`, options);
}

async function replaceAll(session: Session, name: string, options: Options): Promise<void> {
  const pool = await getOne<MachinePool>(session, kinds.machinePool, name);
  const title = titleOf(kinds.machinePool, name);
  if (!pool.pending) return finish(session, pool, `${title} has no pending template`, options);
  await session.confirm(
    `Replace every machine of ${title} in cluster ${await session.cluster()}, one at a time`,
    options,
  );
  const call = { method: "POST", path: `${await pathOf(session, kinds.machinePool, name)}/rollout` } as const;
  await finish(
    session,
    await session.change(call, options),
    `${title} is trying its new template on one machine`,
    options,
  );
}

function replace(session: Session, name: string | undefined, options: Options & { pool?: string }): Promise<void> {
  if (name !== undefined && options.pool === undefined) return replaceOne(session, name, options);
  if (name === undefined && options.pool !== undefined) return replaceAll(session, options.pool, options);
  throw new UsageError("Give either a node's name or --pool.");
}

export function addResumePool(resume: Command, session: Session): void {
  withWait(withDryRun(kindCommand(resume, kinds.machinePool)))
    .argument("<name>")
    .action(async (name: string, options: Options) => {
      const call = { method: "POST", path: `${await pathOf(session, kinds.machinePool, name)}/resume` } as const;
      await finish(
        session,
        await session.change(call, options),
        `${titleOf(kinds.machinePool, name)} resumed`,
        options,
      );
    });
}

export function addMachineActions(program: Command, session: Session): void {
  const scaling = program.command("scale").description("change how many machines a pool has").helpCommand(false);
  withWait(withConfirmation(kindCommand(scaling, kinds.machinePool, kinds.machinePool.name, true)))
    .argument("<name>")
    .requiredOption("--count <count>", "how many", wholeNumber(0))
    .action((name: string, options: Options & { count: number }) => scale(session, name, options));
  withExamples(scaling, "rollcall scale workers --count 5 --wait");

  const replacing = withWait(withConfirmation(program.command("replace")))
    .description("replace a pool's machine, or all of them with a new template, new before old")
    .argument("[node]", "a node or a machine")
    .option("--pool <name>", "roll out this pool's pending template", once)
    .action((name: string | undefined, options: Options) => replace(session, name, options));
  withExamples(replacing, "rollcall replace prod-workers-3f9a1c07b2e4", "rollcall replace --pool workers --wait");
}
