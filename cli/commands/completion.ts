import type { Command } from "commander";
import { candidatesAfter } from "../completion/candidates.ts";
import { completionScripts } from "../completion/scripts.ts";
import { withExamples } from "../options.ts";
import { type Kind, pathOf } from "../resources/kinds.ts";
import type { Session } from "../session.ts";

const PATIENCE_SECONDS = 3;

async function namesOf(session: Session, kind: Kind): Promise<string[]> {
  const client = await session.client();
  client.timeoutSeconds = PATIENCE_SECONDS;
  const rows = await client.list<Record<string, unknown>>(await pathOf(session, kind));
  // The shell puts them on the command line as they are.
  return rows.map((row) => String(row[kind.listedBy ?? "name"] ?? row.id)).filter((name) => /^\w[\w.-]*$/.test(name));
}

async function complete(program: Command, session: Session, words: string[]): Promise<void> {
  const [before, current = ""] = [words.slice(0, -1), words.at(-1)];
  const candidates = candidatesAfter(program, before, current);
  const readNames = async (kind: Kind): Promise<string[]> => {
    // So that the names are those of the server and the cluster that the line is for.
    program.parseOptions(/^(-c|--cluster)$/.test(before.at(-1) ?? "") ? before.slice(0, -1) : before);
    return namesOf(session, kind);
  };
  const found = Array.isArray(candidates) ? candidates : await readNames(candidates);
  session.out.printAll(found.filter((word) => word.startsWith(current)));
}

export function addCompletion(program: Command, session: Session): void {
  const completion = program
    .command("completion")
    .description("print a script that completes commands and names")
    .helpCommand(false);
  for (const [shell, script] of Object.entries(completionScripts)) {
    completion
      .command(shell)
      .description(`for ${shell}`)
      .action(() => session.out.printAll(script.split("\n")));
  }
  completion
    .command("words", { hidden: true })
    .argument("[words...]")
    .action((words: string[]) => complete(program, session, words));
  withExamples(completion, "source <(rollcall completion bash)", "rollcall completion fish | source");
}
