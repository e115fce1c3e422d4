import { Command, CommanderError, Option } from "commander";
import { VERSION } from "../src/lib/version.ts";
import { addWhoami } from "./commands/access.ts";
import { addAdopt } from "./commands/adopt.ts";
import { addApprove } from "./commands/approve.ts";
import { addBackup } from "./commands/backup.ts";
import { addClusterActions } from "./commands/cluster-actions.ts";
import { addCompletion } from "./commands/completion.ts";
import { addDelete } from "./commands/delete.ts";
import { addDeploy, deploymentName } from "./commands/deploy.ts";
import { addDescribe } from "./commands/describe.ts";
import { addDestroy } from "./commands/destroy.ts";
import { addDiff } from "./commands/diff.ts";
import { addDoctor } from "./commands/doctor.ts";
import { addGet } from "./commands/get.ts";
import { addKubeconfig } from "./commands/kubeconfig.ts";
import { addMachineActions } from "./commands/machine-actions.ts";
import { addNodeActions } from "./commands/node-actions.ts";
import { addRestore } from "./commands/restore.ts";
import { addRollout, addUpgrade } from "./commands/rollout.ts";
import { addSave } from "./commands/save.ts";
import { addServe } from "./commands/serve.ts";
import { QuietFailure, UsageError } from "./errors.ts";
import { withExamples } from "./options.ts";
import type { Io } from "./output/terminal.ts";
import { Session } from "./session.ts";
import { WranglerError } from "./wrangler.ts";

const EXIT = { done: 0, failed: 1, misused: 2 };

const GROUPS = {
  "Running Rollcall:": [addServe, addDeploy, addCompletion],
  "Looking:": [addDoctor, addGet, addDescribe, addDiff, addWhoami],
  "Changing:": [addSave, addDelete, addNodeActions, addApprove, addClusterActions],
  "Machines:": [addMachineActions, addDestroy],
  "Kubernetes:": [addAdopt, addKubeconfig, addUpgrade, addRollout, addBackup, addRestore],
};

export function buildProgram(io: Io): { program: Command; session: Session } {
  const program = new Command("rollcall")
    .description("Keeps the roll of a Kubernetes cluster's machines.")
    .version(VERSION, "-V, --version", "print the version")
    .option("-c, --cluster <name>", "the cluster; else ROLLCALL_CLUSTER, or the only one")
    .addOption(new Option("--url <url>", "where Rollcall is; else ROLLCALL_URL").conflicts(["local", "state"]))
    .addOption(
      new Option("--deployment <name>", "use what `deploy --name` saved")
        .argParser(deploymentName)
        .conflicts(["url", "local", "state"]),
    )
    .option("--local", "use the server that `serve` runs")
    .option("--state <dir>", "the same, where it was given --state")
    .helpCommand(false)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => io.stdout.write(text), writeErr: (text) => io.stderr.write(text) });
  const session = new Session(io, program.opts());
  for (const [heading, adders] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program, session);
  }
  withExamples(
    program,
    "rollcall apply -f cluster.yaml --wait",
    "rollcall doctor",
    "rollcall create cluster prod --bootstrap kubeadm --pod-cidr 10.244.0.0/16",
    "rollcall create token --role worker -c prod",
    "rollcall get nodes -c prod --watch",
    "rollcall describe node worker-7 -c prod",
  );
  return { program, session };
}

/** Returns the exit code. */
export async function run(args: string[], io: Io): Promise<number> {
  const { program, session } = buildProgram(io);
  try {
    await program.parseAsync(args, { from: "user" });
    return EXIT.done;
  } catch (error) {
    // Commander has printed its own.
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.done : EXIT.misused;
    if (error instanceof QuietFailure) return EXIT.failed;
    const [first = "", ...rest] = error instanceof WranglerError ? error.message.split("\n") : [session.explain(error)];
    session.out.note([{ text: "error: ", tone: "red" }, first], ...rest);
    return error instanceof UsageError ? EXIT.misused : EXIT.failed;
  }
}
