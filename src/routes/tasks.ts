import { createRoute } from "@hono/zod-openapi";
import { clusterParams, clusterPath } from "../api/fields.ts";
import { pageQuery, pageShape } from "../api/paging.ts";
import type { WireTask } from "../api/tasks.ts";
import {
  answerShape,
  listedTaskShape,
  nextTasksShape,
  pageStoredShape,
  reportPageShape,
  taskParams,
} from "../api/tasks.ts";
import { rfc3339 } from "../lib/events.ts";
import { limits } from "../lib/limits.ts";
import type { TaskOrder } from "../lifecycle/agents.ts";
import { answerTask, receiveReportPage } from "../lifecycle/agents.ts";
import { taskKinds } from "../lifecycle/reconcile.ts";
import { readTasks } from "../lifecycle/status.ts";
import type { ListedTask } from "../tasks/store.ts";
import { boundedJson, smallJson } from "./body.ts";
import { adminOnly, atWorkOnly, nodeOnly, withCluster, withOwnNode } from "./guards.ts";
import { nodeReply, nodeReplyShape, type TextFields } from "./node-reply.ts";
import { readPage } from "./paging.ts";
import { createRouter, jsonBody, jsonReply, problems } from "./router.ts";

/** `tasks=ID,ID`, then for each `task.ID=VERB` and `task.ID.ARGUMENT=VALUE`. */
export function tasksAsText(tasks: TaskOrder[]): TextFields {
  const lines = tasks.flatMap(({ id, verb, args }) => [
    [`task.${id}`, verb],
    ...Object.entries(args).map(([name, value]) => [`task.${id}.${name}`, value]),
  ]);
  return { tasks: tasks.map(({ id }) => id), ...Object.fromEntries(lines) };
}

function presentTask(task: ListedTask): WireTask {
  const { id, verb, status, node, owner, failures, error, message } = task;
  return {
    ...{ id, verb, status, node, owner, failures, error, message },
    createdAt: rfc3339(task.createdAt),
    deliveredAt: rfc3339(task.deliveredAt),
    deadline: rfc3339(task.deadline),
    endedAt: rfc3339(task.endedAt),
    retryAt: rfc3339(task.status === "cancelled" ? null : task.retryAt),
  };
}

const resultShape = answerShape(taskKinds.map(({ result }) => result?.shape ?? {}));

export const taskRoutes = createRouter()
  .openapi(
    createRoute({
      method: "get",
      path: `${clusterPath}/tasks`,
      summary: "List the tasks that are open, and the last try of each that ended within a day",
      middleware: [adminOnly, withCluster],
      request: { params: clusterParams, query: pageQuery },
      responses: { 200: jsonReply("A page of tasks", pageShape(listedTaskShape)), ...problems },
    }),
    async (c) => {
      const page = await readPage(c.req.valid("query"), {
        read: (request) => readTasks(c.var.services.db, c.var.cluster.name, request),
        keyOf: ({ key }) => key,
        present: presentTask,
      });
      return c.json(page, 200);
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/tasks/{id}",
      summary: "Answer a task",
      security: [{ nodeCredential: [] }],
      middleware: [nodeOnly, withOwnNode, smallJson],
      request: { params: taskParams, body: jsonBody(resultShape) },
      responses: { 200: nodeReplyShape("The next tasks", nextTasksShape), ...problems },
    }),
    async (c) => {
      const tasks = await answerTask(c.var.services, c.var.node, c.req.valid("param").id, c.req.valid("json"));
      return nodeReply(c, { tasks }, tasksAsText(tasks));
    },
  )
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/tasks/{id}/nodes",
      summary: "Send a page of a report's Node objects",
      description: "A page holds every object whose name lies after `after`, up to and including `through`.",
      security: [{ nodeCredential: [] }],
      middleware: [nodeOnly, withOwnNode, atWorkOnly, boundedJson(limits.manifestBytes)],
      request: { params: taskParams, body: jsonBody(reportPageShape) },
      responses: { 200: nodeReplyShape("The page is stored", pageStoredShape), ...problems },
    }),
    async (c) => {
      const page = c.req.valid("json");
      await receiveReportPage(c.var.services, c.var.node, { ...page, task: c.req.valid("param").id });
      const reply = { nodes: page.nodes.length };
      return nodeReply(c, reply, reply);
    },
  );
