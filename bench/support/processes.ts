import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const MS_PER_TICK = 10;

/** A file under /proc, or nothing if its process has ended. */
export function procFile(pid: number | string, name: string): string {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

/** The fields of /proc/PID/stat from the state on. The name before them may hold spaces. */
const statOf = (pid: number | string): number[] =>
  (procFile(pid, "stat").split(") ").at(-1) ?? "").split(" ").map(Number);

/** To the nanosecond, where `stat` counts in ticks. */
export const mainThreadMs = (pid: number | string): number => Number(procFile(pid, "schedstat").split(" ")[0]) / 1e6;

const groups = new Set<number>();

function killGroup(group: number): void {
  if (!groups.delete(group)) return;
  try {
    process.kill(-group, "SIGKILL");
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ESRCH") throw error;
  }
}

process.on("exit", () => groups.forEach(killGroup));
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => process.exit(1));

/** Starts a program in a process group of its own, which ends with the benchmark at the latest. */
export function start([program = "", ...args]: string[], env: NodeJS.ProcessEnv = process.env) {
  const child = spawn(program, args, { env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const group = child.pid;
  if (group === undefined) throw new Error(`Cannot run ${program}`);
  groups.add(group);
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (data) => {
      output = (output + data).slice(-20_000);
    });
  }
  const pids = (): string[] => readdirSync("/proc").filter((pid) => /^\d+$/.test(pid) && statOf(pid)[2] === group);
  return {
    pid: group,
    pids,
    output: () => output,
    /** User and system time of the whole group so far. */
    cpuMs: () => pids().reduce((sum, pid) => sum + ((statOf(pid)[11] ?? 0) + (statOf(pid)[12] ?? 0)) * MS_PER_TICK, 0),
    /** Polls until `probe` gives something. */
    async until<T>(probe: () => T | undefined | Promise<T | undefined>): Promise<T> {
      for (const deadline = Date.now() + 120_000; Date.now() < deadline && child.exitCode === null; await sleep(100)) {
        const found = await probe();
        if (found !== undefined) return found;
      }
      throw new Error(`${program} did not get ready:\n${output}`);
    },
    async stop() {
      killGroup(group);
      await closed;
    },
  };
}
