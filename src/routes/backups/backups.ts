import { createRoute } from "@hono/zod-openapi";
import type { WireBackup } from "../../api/backups.ts";
import { backupKeysShape, backupParams, backupShape } from "../../api/backups.ts";
import { clusterParams, clusterPath, noQuery } from "../../api/fields.ts";
import { pageQuery, pageShape } from "../../api/paging.ts";
import { downloadBackup, exportKeys, getBackup } from "../../backups/downloads.ts";
import type { Backup } from "../../backups/rules/backup.ts";
import { backupCursor, listBackups } from "../../backups/store/backups.ts";
import { rfc3339 } from "../../lib/events.ts";
import { Problem } from "../../lib/problem.ts";
import { requestBackup } from "../../lifecycle/backups.ts";
import { adminOnly, withCluster } from "../guards.ts";
import { readPage } from "../paging.ts";
import { createRouter, jsonReply, problems } from "../router.ts";
import { ageFile, ageFileHeaders } from "./content.ts";

const path = `${clusterPath}/backups`;

function present({ uploadId: _, caHash: __, configuration: ___, askedAt, takenAt, ...backup }: Backup): WireBackup {
  return { ...backup, askedAt: rfc3339(askedAt), takenAt: rfc3339(takenAt), verified: backup.status === "good" };
}

export const backupListRoutes = createRouter()
  .openapi(
    createRoute({
      method: "post",
      path,
      summary: "Take a backup now",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: noQuery },
      responses: { 201: jsonReply("It is ordered. Read it until it is `good` or `failed`", backupShape), ...problems },
    }),
    async (c) => c.json(present(await requestBackup(c.var.services, c.var.cluster.name)), 201),
  )
  .openapi(
    createRoute({
      method: "get",
      path,
      summary: "List backups, newest first",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: pageQuery },
      responses: { 200: jsonReply("A page of backups", pageShape(backupShape)), ...problems },
    }),
    async (c) => {
      const page = await readPage(c.req.valid("query"), {
        read: (request) => listBackups(c.var.services.db, c.var.cluster.name, request),
        keyOf: backupCursor,
        present,
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: `${path}/{id}`,
      summary: "Read a backup's record",
      middleware: [adminOnly, withCluster],
      request: { params: backupParams },
      responses: { 200: jsonReply("The backup", backupShape), ...problems },
    }),
    async (c) => c.json(present(await getBackup(c.var.services, c.var.cluster.name, c.req.valid("param").id)), 200),
  )
  .openapi(
    createRoute({
      method: "get",
      path: `${path}/{id}/content`,
      summary: "Download a backup. A read token may not",
      middleware: [adminOnly, withCluster],
      request: { params: backupParams },
      responses: { 200: ageFile, ...problems },
    }),
    async (c) => {
      const { services, cluster, operator } = c.var;
      if (operator.access !== "admin")
        throw new Problem("read_only_token", "A backup holds every secret of its cluster. Use an admin token.");
      const backup = await getBackup(services, cluster.name, c.req.valid("param").id);
      return c.body(await downloadBackup(services, cluster.name, backup), 200, ageFileHeaders);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: `${clusterPath}/backup-key`,
      summary: "Take a copy of the key that Rollcall holds to the cluster's backups",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: noQuery },
      responses: { 200: jsonReply("The key", backupKeysShape), ...problems },
    }),
    async (c) => c.json({ identities: await exportKeys(c.var.services, c.var.cluster.name) }, 200),
  );
