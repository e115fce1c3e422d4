import { createRoute, z } from "@hono/zod-openapi";
import { fileParams, foundShape, nodeConfigurationShape } from "../api/configuration.ts";
import { taskParams } from "../api/tasks.ts";
import type { FileOrder, NodeConfiguration } from "../kubeadm/node-configuration.ts";
import { configurationForTask, fetchFile } from "../kubeadm/node-configuration.ts";
import { limits } from "../lib/limits.ts";
import { toBase64 } from "../lib/secrets/bytes.ts";
import { boundedJson } from "./body.ts";
import { atWorkOnly, nodeOnly, withOwnNode } from "./guards.ts";
import type { TextFields } from "./node-reply.ts";
import { nodeReply, nodeReplyShape } from "./node-reply.ts";
import { createRouter, jsonBody, problems } from "./router.ts";

/** `patches=NAME,NAME` with a `patch.NAME` for each, and `files`, with a word of PATH;DIGEST;MODE;SHA256 for each. */
export function filesAsText(patches: Record<string, string>, files: FileOrder[]): TextFields {
  return {
    patches: Object.keys(patches),
    ...Object.fromEntries(Object.entries(patches).map(([name, text]) => [`patch.${name}`, toBase64(text)])),
    files: files.map(({ path, digest, mode, sha256 }) => [path, digest, mode, sha256].join(";")),
  };
}

function asText({
  patches,
  files,
  config,
  stagingConfig,
  kubeletFlags,
  kubeProxyConfiguration,
  ...rest
}: NodeConfiguration): TextFields {
  const texts = Object.entries({ config, stagingConfig, kubeletFlags, kubeProxyConfiguration });
  return {
    ...rest,
    ...filesAsText(patches, files),
    ...Object.fromEntries(texts.map(([name, text]) => [name, text && toBase64(text)])),
  };
}

export const nodeConfigurationRoutes = createRouter()
  .openapi(
    createRoute({
      method: "post",
      path: "/v1/tasks/{id}/configuration",
      summary: "Send what the node has, and get the configuration that its task names",
      security: [{ nodeCredential: [] }],
      middleware: [nodeOnly, withOwnNode, atWorkOnly, boundedJson(limits.settingsBytes)],
      request: { params: taskParams, body: jsonBody(foundShape) },
      responses: { 200: nodeReplyShape("What to put in place", nodeConfigurationShape), ...problems },
    }),
    async (c) => {
      const { services, node } = c.var;
      const configuration = await configurationForTask(services, node, c.req.valid("param").id, c.req.valid("json"));
      return nodeReply(c, { ...configuration }, asText(configuration));
    },
  )
  .openapi(
    createRoute({
      method: "get",
      path: "/v1/files/{digest}",
      summary: "Fetch a file that this node has been told to put in place",
      security: [{ nodeCredential: [] }],
      middleware: [nodeOnly, withOwnNode],
      request: { params: fileParams },
      responses: {
        200: { description: "Its content", content: { "text/plain": { schema: z.string() } } },
        ...problems,
      },
    }),
    async (c) => c.text(await fetchFile(c.var.services, c.var.node, c.req.valid("param").digest), 200),
  );
