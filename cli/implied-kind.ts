import type { Command } from "commander";

// Commander does not tell which subcommand is the default, and completion has to know.
const implied = new WeakMap<Command, Command>();

/** A subcommand whose name may be left out, as `all` in `rollcall apply -f`. */
export function addImplied(verb: Command, name: string): Command {
  const command = verb.command(name, { isDefault: true });
  implied.set(verb, command);
  return command;
}

export function impliedBy(verb: Command): Command | undefined {
  return implied.get(verb);
}
