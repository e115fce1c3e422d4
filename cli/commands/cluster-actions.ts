import type { Command } from "commander";
import type { Outcome } from "../api/replies.ts";
import { withDryRun } from "../options.ts";
import { align, trouble } from "../output/layout.ts";
import { isStructured } from "../output/structured.ts";
import { getOne, kindCommand, kinds, pathOf, titleOf } from "../resources/kinds.ts";
import type { ChangeOptions, Session } from "../session.ts";
import { addResumePool } from "./machine-actions.ts";

async function setPaused(session: Session, name: string, paused: boolean, options: ChangeOptions): Promise<void> {
  // Saving would create a cluster under a mistyped name.
  await getOne(session, kinds.cluster, name);
  const call = { method: "PUT", path: await pathOf(session, kinds.cluster, name), body: { paused } } as const;
  const summary = `${titleOf(kinds.cluster, name)} ${paused ? "paused" : "resumed"}`;
  session.report(await session.change(call, options), summary, options);
}

async function reconcile(session: Session, options: ChangeOptions): Promise<void> {
  const call = { method: "POST", path: await session.path("/reconcile") } as const;
  const reply = await session.change<{ items: Outcome[] }>(call, options);
  if (!reply) return;
  if (isStructured(options.output)) session.out.printData(reply, options.output);
  else session.out.printAll(align(reply.items.map(({ reconciler, error }) => [reconciler, trouble(error) ?? "ok"])));
  const failed = reply.items.filter(({ error }) => error !== null).map(({ reconciler }) => reconciler);
  if (failed.length > 0) throw new Error(`Failed: ${failed.join(", ")}.`);
}

async function testWebhook(session: Session, name: string, options: ChangeOptions): Promise<void> {
  const call = { method: "POST", path: `${await pathOf(session, kinds.webhook, name)}/test` } as const;
  session.report(await session.change(call, options), `${titleOf(kinds.webhook, name)} took the message`, options);
}

export function addClusterActions(program: Command, session: Session): void {
  const verb = (name: string, about: string): Command => program.command(name).description(about).helpCommand(false);
  const pausing = {
    pause: "have a cluster only record what it would do",
    resume: "end a cluster's pause, or a machine pool's halt",
  };
  for (const [word, about] of Object.entries(pausing)) {
    const parent = verb(word, about);
    if (word === "resume") addResumePool(parent, session);
    withDryRun(kindCommand(parent, kinds.cluster))
      .argument("[name]")
      .action(async (name: string | undefined, options: ChangeOptions) =>
        setPaused(session, name ?? (await session.cluster()), word === "pause", options),
      );
  }
  withDryRun(verb("reconcile", "run a cluster's reconcilers now")).action((options: ChangeOptions) =>
    reconcile(session, options),
  );
  withDryRun(kindCommand(verb("test", "send a webhook a test message"), kinds.webhook))
    .argument("<name>")
    .action((name: string, options: ChangeOptions) => testWebhook(session, name, options));
}
