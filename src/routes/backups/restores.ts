import { createRoute } from "@hono/zod-openapi";
import { clusterParams, clusterPath, noQuery } from "../../api/fields.ts";
import { pageQuery, pageShape } from "../../api/paging.ts";
import type { WireRestore, WireRestorePlan } from "../../api/restores.ts";
import { restoreParams, restorePlanShape, restoreRequestShape, restoreShape } from "../../api/restores.ts";
import { startQuery } from "../../api/rollouts.ts";
import type { RestorePlan } from "../../backups/rules/plan.ts";
import type { Restore } from "../../backups/rules/restore.ts";
import { describeStep, restoreSteps } from "../../backups/rules/restore.ts";
import { listRestores, restoreCursor } from "../../backups/store/restores.ts";
import { rfc3339 } from "../../lib/events.ts";
import { abortRestore, getRestore, previewRestore, requestRestore } from "../../lifecycle/backups.ts";
import { smallJson } from "../body.ts";
import { adminOnly, withCluster } from "../guards.ts";
import { readPage } from "../paging.ts";
import { createRouter, jsonBody, jsonReply, problems } from "../router.ts";

const path = `${clusterPath}/restores`;

function presentPlan({ backup, host, ...rest }: RestorePlan & { needsIdentity: boolean }): WireRestorePlan {
  const [backupId, node] = [backup?.id ?? null, host?.name ?? null];
  const steps = restoreSteps.map((name) => ({ name, description: describeStep(name, { backupId, node }) }));
  return { backup: backupId, node, steps, ...rest };
}

function present(restore: Restore): WireRestore {
  const { id, status, node, message, epoch, revision } = restore;
  const current = restoreSteps.indexOf(restore.step);
  const ofCurrent = ({ running: "running", completed: "done", failed: "failed", aborted: "failed" } as const)[status];
  return {
    ...{ id, status, automatic: restore.isAutomatic, backup: restore.backupId, node, message, epoch, revision },
    steps: restoreSteps.map((name, index) => ({
      name,
      description: describeStep(name, restore),
      status: index < current ? "done" : index > current ? "pending" : ofCurrent,
    })),
    startedAt: rfc3339(restore.startedAt),
    endedAt: rfc3339(restore.endedAt),
  };
}

export const restoreRoutes = createRouter()
  .openapi(
    createRoute({
      method: "post",
      path,
      summary: "Plan a restore, and start it",
      middleware: [adminOnly, withCluster, smallJson],
      request: { params: clusterParams, query: startQuery, body: jsonBody(restoreRequestShape) },
      responses: {
        200: jsonReply("With `dryRun`: the steps, and what would be lost", restorePlanShape),
        201: jsonReply("It has started", restoreShape),
        ...problems,
      },
    }),
    async (c) => {
      const { services, cluster } = c.var;
      const request = c.req.valid("json");
      if (c.req.valid("query").dryRun)
        return c.json(presentPlan(await previewRestore(services, cluster.name, request)), 200);
      return c.json(present(await requestRestore(services, cluster.name, request)), 201);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path,
      summary: "List restores, newest first",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: pageQuery },
      responses: { 200: jsonReply("A page of restores", pageShape(restoreShape)), ...problems },
    }),
    async (c) => {
      const page = await readPage(c.req.valid("query"), {
        read: (request) => listRestores(c.var.services.db, c.var.cluster.name, request),
        keyOf: restoreCursor,
        present,
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: `${path}/{id}`,
      summary: "Read a restore and its steps",
      middleware: [adminOnly, withCluster],
      request: { params: restoreParams },
      responses: { 200: jsonReply("The restore", restoreShape), ...problems },
    }),
    async (c) => c.json(present(await getRestore(c.var.services, c.var.cluster.name, c.req.valid("param").id)), 200),
  )
  .openapi(
    createRoute({
      method: "post",
      path: `${path}/{id}/abort`,
      summary: "End a restore where it is. Nothing that it has stopped is started again",
      middleware: [adminOnly, withCluster],
      request: { params: restoreParams, query: noQuery },
      responses: { 200: jsonReply("The restore", restoreShape), ...problems },
    }),
    async (c) => {
      const { services, cluster } = c.var;
      const restore = await getRestore(services, cluster.name, c.req.valid("param").id);
      await abortRestore(services, cluster.name, restore);
      return c.json(present(await getRestore(services, cluster.name, restore.id)), 200);
    },
  );
