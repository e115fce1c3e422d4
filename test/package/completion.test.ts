import { writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { beforeAll, describe, expect, it } from "vitest";
import { launch } from "../local/support/launch.ts";
import { scratchFolder } from "../local/support/process.ts";
import { succeed } from "./support/quick-start.ts";

/** Types $LINE and a Tab at a terminal, and has the shell write down what the line has become. */
const pressTab = (shell, setUp) => [
  "zsh",
  "-fc",
  `zmodload zsh/zpty
  zpty terminal "$1"
  zpty -w terminal "$2"
  zpty -w terminal "$LINE"$'\\t\\C-aecho >completed \\C-e; exit'
  zpty -r terminal >&2
  cat completed`,
  "press-tab",
  shell,
  setUp,
];

const shells = {
  bash: pressTab("bash --norc -i", "source <(rollcall completion bash)"),
  zsh: pressTab("zsh -f -i", "bindkey -e; autoload compinit; compinit -u; source <(rollcall completion zsh)"),
  fish: ["fish", "--no-config", "-c", 'rollcall completion fish | source; complete --do-complete "$LINE"'],
};

beforeAll(async () => {
  const install = launch(["sh", "-c", ". scripts/conda.sh; conda_install shells zsh=5.9 fish=4.6"]);
  expect(await install.exited, install.output).toBe(0);
});

describe.each(Object.entries(shells))("completion in %s", (_, argv) => {
  it.each([
    ["rollcall rollout start ce", "certificates"],
    ["rollcall get nodes --ro", "--role"],
    ["rollcall completion f", "fish"],
    ["rollcall apply all -f clu", "cluster.yaml"],
    ["rollcall apply -f clu", "cluster.yaml"],
    ["rollcall diff -f clu", "cluster.yaml"],
  ])("ends `%s` with %s", async (line, expected) => {
    const home = scratchFolder();
    writeFileSync(join(home, "cluster.yaml"), "");
    writeFileSync(join(home, "rollcall"), `#!/bin/sh\nexec node "$ROLLCALL_MAIN" "$@"\n`, { mode: 0o755 });
    const env = {
      HOME: home,
      LINE: line,
      PATH: `${home}:${resolve(".tools/shells/bin")}:${process.env.PATH}`,
      ROLLCALL_MAIN: resolve("cli/main.ts"),
      TERM: "vt100",
    };

    const printed = await succeed(["env", "--chdir", home, ...argv], { env });

    expect(printed.trim().split(" ").at(-1)).toBe(expected);
  });
});
