import { and, asc, desc, eq, type SQL, sql } from "drizzle-orm";
import type { CloudAccount } from "../../clouds/store/accounts.ts";
import { type Db, requireThat, type Statement, unlessTaken } from "../../db/db.ts";
import { trafficBindings as bindings } from "../../db/endpoint-schema.ts";
import { parseStored } from "../../db/json-column.ts";
import { prepared } from "../../db/prepared.ts";
import { cloudAccounts } from "../../db/schema.ts";
import type { BindingKey, BindingKind, BindingKinds } from "../rules/binding.ts";
import { bindingShapes } from "./shapes.ts";

type Row = typeof bindings.$inferSelect;

export interface Binding<Kind extends BindingKind = BindingKind> extends Row {
  kind: Kind;
  spec: BindingKinds[Kind]["spec"];
  state: BindingKinds[Kind]["state"];
}

export function isOfKind<Kind extends BindingKind>(binding: Binding, kind: Kind): binding is Binding<Kind> {
  return binding.kind === kind;
}

function parseBinding<Kind extends BindingKind>(kind: Kind, row: Row): Binding<Kind> {
  const { spec, state } = parseStored<BindingKinds[Kind]>(`${kind} binding`, bindingShapes[kind], row);
  return { ...row, kind, spec, state };
}

function keyed({ cluster, kind, name }: BindingKey): SQL | undefined {
  return and(eq(bindings.cluster, cluster), eq(bindings.kind, kind), eq(bindings.name, name));
}

/** The reserved IP comes first, since a failover waits on it. */
export const bindingOrder = [desc(bindings.kind), asc(bindings.name)];

export function toBinding(row: typeof bindings.$inferSelect): Binding {
  return parseBinding(row.kind, row);
}

const selectBindings = prepared(["cluster"], (db, { cluster }) =>
  db
    .select()
    .from(bindings)
    .where(eq(bindings.cluster, cluster))
    .orderBy(...bindingOrder),
);

export async function listBindings(db: Db, cluster: string): Promise<Binding[]> {
  return (await selectBindings(db, { cluster }).all()).map(toBinding);
}

const selectBinding = prepared(["cluster", "kind", "name"], (db, { cluster, kind, name }) =>
  db
    .select()
    .from(bindings)
    .where(and(eq(bindings.cluster, cluster), eq(bindings.kind, kind), eq(bindings.name, name))),
);

export async function findBinding<Kind extends BindingKind>(
  db: Db,
  key: BindingKey<Kind>,
): Promise<Binding<Kind> | undefined> {
  const [row] = await selectBinding(db, key).all();
  return row && parseBinding(key.kind, row);
}

/** Fails if the binding has been written since it was read. */
export function deleteBinding(db: Db, before: Binding): Statement[] {
  return [requireRevision(db, before), db.delete(bindings).where(keyed(before))];
}

function requireRevision(db: Db, before: Binding): Statement {
  return requireThat(db, sql`select revision = ${before.revision} from ${bindings} where ${keyed(before)}`);
}

/** Fails if the binding has been made or written since `before` was read. */
export function writeBinding(db: Db, before: Binding | undefined, after: Binding): Statement[] {
  if (!before)
    return [unlessTaken([[bindings.cluster, bindings.kind, bindings.name]], db.insert(bindings).values(after))];
  return [requireRevision(db, before), db.update(bindings).set(after).where(keyed(before))];
}

/** Fails unless the account is still there, and still of the same cloud. */
export function requireAccount(db: Db, { cluster, name, type }: CloudAccount): Statement {
  const same = and(eq(cloudAccounts.cluster, cluster), eq(cloudAccounts.name, name), eq(cloudAccounts.type, type));
  return requireThat(db, sql`exists (select 1 from ${cloudAccounts} where ${same})`);
}
