import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { scratchFolder } from "./process.ts";

/** A stand-in that notes its arguments, and prints the answer for the thing that it is asked to get. */
export function kubectlWith(answers) {
  const folder = scratchFolder();
  for (const [what, answer] of Object.entries(answers)) writeFileSync(join(folder, what), JSON.stringify(answer));
  writeFileSync(join(folder, "kubectl"), '#!/bin/sh\ncd "$(dirname "$0")"\necho "$*" >>calls\ncat "$2"\n');
  chmodSync(join(folder, "kubectl"), 0o755);
  return { PATH: `${folder}:${process.env.PATH}`, calls: () => readFileSync(join(folder, "calls"), "utf8") };
}
