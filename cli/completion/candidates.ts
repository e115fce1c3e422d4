import type { Command, Option } from "commander";
import { impliedBy } from "../implied-kind.ts";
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

const takes = (command: Command, word: string): Option | undefined =>
  optionsOf(command).find(({ short, long }) => [short, long].includes(word));

/** As in a real run, a word that is neither a subcommand nor a flag of this command goes to its implied subcommand. */
function enter(command: Command, word: string): Command {
  const named = command.commands.find((one) => [one.name(), ...one.aliases()].includes(word));
  return named ?? (takes(command, word.replace(/=.*/s, "")) ? command : (impliedBy(command) ?? command));
}

function follow(program: Command, words: string[]): Position {
  let position: Position = { command: program, option: undefined };
  for (const word of words) {
    const command = position.option ? position.command : enter(position.command, word);
    const option = position.option ? undefined : takes(command, word);
    position = { command, option: option?.required ? option : undefined };
  }
  return position;
}

function kindNamed(word: string | undefined): Kind | undefined {
  return Object.values<Kind>(kinds).find(
    ({ name, plural }) => plural !== undefined && (word === name || word === plural),
  );
}

function argumentsOf(command: Command): Candidates {
  const [argument] = command.registeredArguments;
  const isNew = command.parent?.name() === "create";
  return argument?.argChoices ?? (argument && !isNew ? kindNamed(command.name()) : undefined) ?? [];
}

/** What may follow `before`, which are the whole words after `rollcall`. */
export function candidatesAfter(program: Command, before: string[], current: string): Candidates {
  const { command, option } = follow(program, before);
  if (option) return option.argChoices ?? kindNamed(option.name() === "pool" ? "machine-pool" : option.name()) ?? [];
  if (current.startsWith("-")) return optionsOf(impliedBy(command) ?? command).flatMap(({ long }) => long ?? []);
  const subcommands = command.createHelp().visibleCommands(command);
  const names = subcommands.map((one) => one.name());
  const implied = impliedBy(command);
  if (implied && !names.some((name) => name.startsWith(current))) return argumentsOf(implied);
  return names.length > 0 ? names : argumentsOf(command);
}
