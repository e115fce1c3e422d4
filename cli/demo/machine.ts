import { spawn } from "node:child_process";
import { join } from "node:path";

export interface MachineSpec {
  id: number;
  name: string;
  /** The cloud-config that Rollcall wrote for it. */
  userData: string;
}

export interface Machine {
  address: string;
  /** Why its agent ended, if it did so by itself. */
  failure(): string | undefined;
  /** Ends the agent and its children at once, so that it has no chance to say goodbye. */
  cutPower(): void;
}

/** Stands in for cloud-init, and runs the served agent. Each setting that would lead it to this computer's own files is replaced. */
export function bootMachine(script: string, scratch: string, spec: MachineSpec): Machine {
  const folder = join(scratch, spec.name);
  const env = {
    PATH: process.env.PATH,
    ROLLCALL_TOKEN: /ROLLCALL_TOKEN=(\w+)/.exec(spec.userData)?.[1],
    ROLLCALL_FOREGROUND: "1",
    ROLLCALL_DIR: folder,
    ROLLCALL_INSTANCE_DATA: join(folder, "no-instance-data"),
    ROLLCALL_KUBECONFIG: join(folder, "no-kubeconfig"),
    ROLLCALL_NODE_NAME: spec.name,
    ROLLCALL_ADDRESS: `127.0.1.${spec.id}`,
    ROLLCALL_PROVIDER_ID: `hcloud://${spec.id}`,
    ROLLCALL_APISERVER_COMMAND: "true",
  };
  // In a process group of its own, which is what `cutPower` ends.
  const agent = spawn("sh", { env, detached: true, stdio: ["pipe", "ignore", "pipe"] });
  let output = "";
  let isOn = true;
  let failure: string | undefined;
  const noteFailure = (why: string): void => {
    if (isOn) failure = `The agent of ${spec.name} ended: ${why}`;
  };
  agent.stderr.on("data", (data) => {
    output += data;
  });
  agent.on("error", (error) => noteFailure(error.message)).on("close", () => noteFailure(output));
  // An agent that exits early leaves the rest of its script unread.
  agent.stdin.on("error", () => undefined).end(script);

  return {
    address: env.ROLLCALL_ADDRESS,
    failure: () => failure,
    cutPower() {
      if (!isOn || agent.pid === undefined) return;
      isOn = false;
      try {
        process.kill(-agent.pid, "SIGKILL");
      } catch (error) {
        if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
      }
    },
  };
}
