import { index, integer, primaryKey, sqliteTable, text } from "drizzle-orm/sqlite-core";
import type { Access } from "../access/rules/scope.ts";
import type { Role } from "../lib/names.ts";
import { parsedJson } from "./json-column.ts";
import { clusterKey } from "./schema.ts";
import { strings } from "./stored-shapes.ts";

export const adminTokens = sqliteTable("admin_tokens", {
  id: text("id").primaryKey(),
  /** Not unique: a refusal would tell of a token that the caller may not see, and a rotation needs two at once. */
  name: text("name").notNull(),
  hash: text("hash").notNull().unique(),
  access: text("access").$type<Access>().notNull(),
  /** Null stands for all, also those to come. */
  clusters: parsedJson("clusters", strings),
  /** The token that made it, and whose revocation ends it too. */
  parentId: text("parent_id"),
  createdBy: text("created_by").notNull(),
  createdAt: integer("created_at").notNull(),
  expiresAt: integer("expires_at"),
  revokedAt: integer("revoked_at"),
  lastUsedAt: integer("last_used_at"),
  lastUsedFrom: text("last_used_from"),
});

/** It refers to no cluster's row, so that deleting a cluster does not delete who did it. */
export const auditEntries = sqliteTable(
  "audit_entries",
  {
    id: integer("id").primaryKey({ autoIncrement: true }),
    at: integer("at").notNull(),
    cluster: text("about_cluster"),
    actor: text("actor").notNull(),
    tokenId: text("token_id"),
    from: text("called_from"),
    request: text("request").notNull(),
    message: text("message"),
  },
  (entry) => [index("audit_entries_cluster").on(entry.cluster, entry.id)],
);

/** Machines that wait for an admin's approval. One holds nothing, so several may ask for the same name. */
export const joinRequests = sqliteTable(
  "join_requests",
  {
    cluster: clusterKey(),
    /** A digest of the nonce and of what the machine says of itself, so an approval fits no other story. */
    id: text("id").notNull(),
    name: text("name").notNull(),
    nonceHash: text("nonce_hash").notNull(),
    tokenId: text("token_id").notNull(),
    role: text("role").$type<Role>().notNull(),
    providerId: text("provider_id"),
    addresses: parsedJson("addresses", strings).notNull(),
    from: text("called_from"),
    askedAt: integer("asked_at").notNull(),
    lastAskedAt: integer("last_asked_at").notNull(),
    approvedAt: integer("approved_at"),
  },
  (request) => [primaryKey({ columns: [request.cluster, request.id] })],
);

/** The last list of an account's machines, which answers for every registration until the next. */
export const cloudListings = sqliteTable(
  "cloud_listings",
  {
    cluster: clusterKey(),
    account: text("account").notNull(),
    /** Of the credentials that it was made with. */
    fingerprint: text("fingerprint").notNull(),
    /** The cloud is not asked again before this. */
    nextAt: integer("next_at").notNull(),
    listedAt: integer("listed_at"),
    expiresAt: integer("expires_at").notNull(),
    error: text("error"),
    /** JSON: each machine's state and addresses, by id. */
    machines: text("machines").notNull(),
  },
  (listing) => [primaryKey({ columns: [listing.cluster, listing.account] })],
);
