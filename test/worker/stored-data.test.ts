import { reset } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { beforeEach, describe, expect, it } from "vitest";
import journal from "../../drizzle/meta/_journal.json";
import { hostCidr } from "../../src/lib/cidr.ts";
import { boundsOf } from "../../src/nodes/store/bounds.ts";
import { query } from "./support/api.ts";
import { insertRows, inventRows, migrate, readSchema, tablesThatLost } from "./support/stored-data.ts";

const states = journal.entries.map(({ tag }, index) => [tag, env.MIGRATIONS.slice(0, index + 1)]);

beforeEach(() => reset());

async function populate(migrations) {
  await migrate(migrations);
  const schema = await readSchema();
  const rows = inventRows(schema);
  await insertRows(schema, rows);
  return rows;
}

it("no migration has a trigger, which Cloudflare's API may cut off at its first semicolon", () => {
  expect(env.MIGRATIONS.flatMap(({ queries }) => queries).filter((sql) => /create\s+trigger/i.test(sql))).toEqual([]);
});

it("the journal lists every migration", () => {
  expect(env.MIGRATIONS.map(({ name }) => name)).toEqual(journal.entries.map(({ tag }) => `${tag}.sql`));
});

describe.each(states)("a database left at %s", (_, migrations) => {
  it("keeps every value of every table through the later migrations", async () => {
    const rows = await populate(migrations);
    await migrate(env.MIGRATIONS);
    expect(await tablesThatLost(rows)).toEqual([]);
  });
});

it("a node that said it was in a cluster before that was indexed still stops an init", async () => {
  await populate(env.MIGRATIONS.filter(({ name }) => name < "0020"));
  await migrate(env.MIGRATIONS);
  expect(await query("select is_declared_member from nodes where removed_at is null")).toEqual([
    { is_declared_member: 1 },
  ]);
});

it("the addresses of live nodes go into their index as a registration would write them", async () => {
  const ipv6 = ["::1", "fe80::", "2001:db8::a:1", "::1:2:3:4:5:6", "1:2:3:4:5:6::", "1:0:3:4:5:6:7:abcd", "1::5:0:0:8"];
  const addresses = ["10.0.0.1", "203.0.113.254", ...ipv6];
  await populate(env.MIGRATIONS.filter(({ name }) => name < "0022"));
  await query("update nodes set addresses = ?", JSON.stringify(addresses));
  await migrate(env.MIGRATIONS);
  expect(await query("select bound from node_addresses order by rowid")).toEqual(
    addresses.map((address) => ({ bound: boundsOf(hostCidr(address)).first })),
  );
  expect(await query("select addresses = indexed_addresses as same from nodes where removed_at is null")).toEqual([
    { same: 1 },
  ]);
});

it("the count of removals begins with those that were already on record", async () => {
  await migrate(env.MIGRATIONS.filter(({ name }) => name < "0018"));
  const schema = await readSchema();
  await insertRows(schema, inventRows(schema));
  await query("update nodes set role = 'worker', removed_at = 1, removal_cause = 'Absent'");
  const recorded = await query("select cluster, count(*) as removed from nodes group by 1");
  await migrate(env.MIGRATIONS);
  expect(recorded).not.toEqual([]);
  expect(await query("select cluster, removed from removal_counts where cause = 'Absent' order by 1")).toEqual(
    recorded,
  );
});

describe("a table rebuild, as drizzle-kit writes one", () => {
  const rebuildOf = async (table) => {
    const [{ sql }] = await query("select sql from sqlite_master where name = ?", table);
    const queries = [
      "PRAGMA foreign_keys=OFF",
      sql.replace(table, `__new_${table}`),
      `INSERT INTO __new_${table} SELECT * FROM ${table}`,
      `DROP TABLE ${table}`,
      `ALTER TABLE __new_${table} RENAME TO ${table}`,
      "PRAGMA foreign_keys=ON",
    ];
    return { name: "rebuild.sql", queries };
  };
  const withChild = (onDelete) => {
    const child = `CREATE TABLE notes (token text NOT NULL REFERENCES join_tokens(id) ON DELETE ${onDelete})`;
    return [...env.MIGRATIONS, { name: "notes.sql", queries: [child] }];
  };

  it("is caught when it empties a child table without a word", async () => {
    const rows = await populate(withChild("cascade"));
    await migrate([await rebuildOf("join_tokens")]);
    expect(await tablesThatLost(rows)).toEqual(["notes"]);
  });

  it("is caught when it would fail only on a database that has rows", async () => {
    await populate(withChild("no action"));
    await expect(migrate([await rebuildOf("join_tokens")])).rejects.toThrow(/FOREIGN KEY/);
  });
});
