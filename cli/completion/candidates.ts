import type { Command, Option } from "commander";
import { type Kind, kinds } from "../resources/kinds.ts";

/** Words, or the names of a kind's things. With neither, the shell offers files. */
export type Candidates = string[] | Kind;

interface Position {
  command: Command;
  /** The option whose value comes next. */
  option: Option | undefined;
}

const optionsOf = (command: Command): Option[] => [
  ...command.options,
  ...(command.parent ? optionsOf(command.parent) : []),
];

function follow(program: Command, words: string[]): Position {
  const position: Position = { command: program, option: undefined };
  for (const word of words) {
    const { command, option } = position;
    const next = command.commands.find((one) => [one.name(), ...one.aliases()].includes(word));
    if (next && !option) position.command = next;
    position.option = option
      ? undefined
      : optionsOf(command).find((one) => one.required && [one.short, one.long].includes(word));
  }
  return position;
}

function kindNamed(word: string | undefined): Kind | undefined {
  return Object.values<Kind>(kinds).find(
    ({ name, plural }) => plural !== undefined && (word === name || word === plural),
  );
}

/** What may follow `before`, which are the whole words after `rollcall`. */
export function candidatesAfter(program: Command, before: string[], current: string): Candidates {
  const { command, option } = follow(program, before);
  if (option) return option.argChoices ?? kindNamed(option.name() === "pool" ? "machine-pool" : option.name()) ?? [];
  if (current.startsWith("-")) return optionsOf(command).flatMap(({ long }) => long ?? []);
  const subcommands = command.createHelp().visibleCommands(command);
  if (subcommands.length > 0) return subcommands.map((one) => one.name());
  const [argument] = command.registeredArguments;
  const isNew = command.parent?.name() === "create";
  return argument?.argChoices ?? (argument && !isNew ? kindNamed(command.name()) : undefined) ?? [];
}
