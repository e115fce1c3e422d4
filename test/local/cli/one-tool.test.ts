import { describe, expect, it } from "vitest";
import { buildProgram } from "../../../cli/program.ts";
import { kinds } from "../../../cli/resources/kinds.ts";
import { cliCluster, rollcall } from "../support/cli.ts";

function* leavesOf(command, path = []) {
  if (command.commands.length === 0) yield { line: path.join(" "), flags: command.options.map(({ long }) => long) };
  for (const one of command.commands) yield* leavesOf(one, [...path, one.name()]);
}

const leaves = [...leavesOf(buildProgram({}).program)];
const lacking = (flag, isMeant) =>
  leaves.filter((leaf) => isMeant(leaf) && !leaf.flags.includes(flag)).map(({ line }) => line);

describe("every command", () => {
  const onlyLooks = /^(serve|completion|doctor|get|describe|diff|whoami|download|kubeconfig|\w+ status)\b/;

  it("that changes something takes --dry-run and -o", () => {
    expect(lacking("--dry-run", ({ line }) => !onlyLooks.test(line))).toEqual([]);
    expect(lacking("--output", ({ line }) => !onlyLooks.test(line))).toEqual(["deploy"]);
  });

  it("that destroys something asks first", () => {
    expect(
      lacking("--yes", ({ line }) =>
        /^(delete|destroy|retire|replace|restore|scale|reboot|\w+ (start|abort))\b/.test(line),
      ),
    ).toEqual([]);
  });

  it("that lists things takes --watch and -o", () => {
    for (const flag of ["--watch", "--output"]) {
      expect(lacking(flag, ({ line }) => /^get (?!all|metrics|targets)/.test(line))).toEqual([]);
    }
  });

  it("that can wait takes --wait and --timeout", () => {
    for (const flag of ["--wait", "--timeout"]) {
      expect(lacking(flag, ({ flags }) => flags.includes("--wait") || flags.includes("--no-wait"))).toEqual([]);
    }
  });

  it("that is about a kind has get and describe beside it", () => {
    const lines = leaves.map(({ line }) => line);
    const without = (verb, spell) =>
      Object.values(kinds)
        .filter((kind) => !lines.includes(`${verb} ${spell(kind)}`))
        .map(({ name }) => name);
    expect(without("get", ({ name, plural }) => plural ?? name)).toEqual([]);
    // These two have no name.
    expect(without("describe", ({ name }) => name)).toEqual(["event", "certificate"]);
  });

  it("that deletes prints only JSON with -o json", async () => {
    const { boot, json } = await cliCluster();
    const { id, token } = await json("create token --role worker");
    await boot("w1", { token });
    expect(await json(`delete token ${id} --remove-nodes --yes`)).toMatchObject({ id, removedNodes: ["w1"] });
  });
});

describe("completion", () => {
  it("offers commands, flags, choices, and the names in the cluster that the line is for", async () => {
    const { boot, name } = await cliCluster();
    for (const node of ["web-1", "web-2", "db-1"]) await boot(node);
    for (const [line, expected] of Object.entries({
      des: ["describe", "destroy"],
      "get mach": ["machine-pools", "machines"],
      "get no --ro": ["--role"],
      "get nodes -o ": ["wide", "name", "json", "yaml"],
      [`get nodes -c ${name.slice(0, -1)}`]: [name],
      [`-c ${name} describe node w`]: ["web-1", "web-2"],
      [`drain node -c ${name} d`]: ["db-1"],
      "apply all -f ": [],
      "apply -f ": [],
      "apply -f clu": [],
      "apply --fil": ["--filename"],
      "apply -f cluster.yaml -o j": ["json"],
      [`apply -c ${name} clu`]: ["cluster"],
      "diff -f clu": [],
      [`diff ${name.slice(0, -1)}`]: [name],
      "scale workers --cou": ["--count"],
    })) {
      const { stdout } = await rollcall(["completion", "words", "--", ...line.split(" ")]);
      expect(stdout.split("\n").filter(Boolean), line).toEqual(expected);
    }
  });
});
