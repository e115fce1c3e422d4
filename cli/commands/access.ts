import { type Command, Option } from "commander";
import { accessLevels } from "../../src/access/rules/scope.ts";
import type { AuditEntry, Identity, NewAdminToken } from "../api/replies.ts";
import { duration, outputOption, repeated, wholeNumber, withDryRun, withExamples } from "../options.ts";
import { fields } from "../output/layout.ts";
import { isStructured } from "../output/structured.ts";
import { auditColumns } from "../resources/access.ts";
import { followHistory } from "../resources/history.ts";
import { kindCommand, kinds, pathOf } from "../resources/kinds.ts";
import { type ListOptions, printListing, withListOptions } from "../resources/listing.ts";
import type { ChangeOptions, Session } from "../session.ts";

interface TokenOptions extends ChangeOptions {
  access: string;
  for?: string[];
  ttl?: number;
}

async function createAdminToken(session: Session, name: string, options: TokenOptions): Promise<void> {
  const { access, ttl: ttlSeconds, output } = options;
  // Ignoring -c would make a token for every cluster, where one was meant.
  const named = [...(options.for ?? []), session.options.cluster ?? []].flat().flatMap((list) => list.split(","));
  const body = { name, access, clusters: named.length > 0 ? named.map((one) => one.trim()) : undefined, ttlSeconds };
  const call = { method: "POST", path: await pathOf(session, kinds.adminToken), body } as const;
  const reply = await session.change<NewAdminToken>(call, options);
  if (!reply) return;
  const { out } = session;
  if (isStructured(output)) return out.printData(reply, output);
  const scope = `${reply.access} access to ${reply.clusters?.join(", ") ?? "every cluster"}`;
  out.note(
    `admin-token/${reply.id} created, with ${scope} until ${reply.expiresAt ?? "it is deleted"}. It is shown this once.`,
  );
  out.print(reply.token);
}

export function addCreateAdminToken(create: Command, session: Session): void {
  const command = withDryRun(kindCommand(create, kinds.adminToken))
    .argument("<name>", "who it is for, as the audit trail will show it")
    .addOption(new Option("--access <access>", "what it may do").choices(accessLevels).makeOptionMandatory())
    .option("--for <clusters>", "only these clusters, with commas or repeated; else all of yours", repeated)
    .option("--ttl <duration>", "how long it lasts; else as long as yours", duration)
    .action((name: string, options: TokenOptions) => createAdminToken(session, name, options));
  withExamples(command, "rollcall create admin-token alice@example.com --access admin --for staging,dev --ttl 90d");
}

export function addWhoami(program: Command, session: Session): void {
  program
    .command("whoami")
    .description("show what your token is, and what it may do")
    .addOption(outputOption())
    .action(async ({ output }: ChangeOptions) => {
      const identity = await (await session.client()).get<Identity>("/v1/whoami");
      if (isStructured(output)) return session.out.printData(identity, output);
      const { name, id, access, clusters, expiresAt } = identity;
      session.out.printAll(
        fields({ Name: name, ID: id, Access: access, Clusters: clusters ?? "(all)", Expires: expiresAt ?? "never" }),
      );
    });
}

export function addGetAudit(get: Command, session: Session): void {
  withListOptions(get.command("audit"), ["wide"])
    .description("what admins have changed and taken, in every cluster or in that of -c")
    .option("--actor <name>", "only this token's")
    .option("--limit <count>", "how many of the latest", wholeNumber(1), 100)
    .action((options: ListOptions & { actor?: string; limit: number }) => {
      const filter = { actor: options.actor, cluster: session.options.cluster };
      const read = followHistory<AuditEntry>(session, "/v1/audit", filter, options.limit);
      return printListing(session, { what: "entries", columns: auditColumns, read }, options);
    });
}
