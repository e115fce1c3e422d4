import { randomUUID } from "node:crypto";
import { expect, inject } from "vitest";
import { adminOf } from "../../support/admin.ts";

export const server = inject("server");

async function post(path, bearer, body) {
  const headers = { authorization: `Bearer ${bearer}` };
  const response = await fetch(`${server.url}${path}`, { method: "POST", headers, body: JSON.stringify(body) });
  const reply = await response.json();
  expect(response.ok, JSON.stringify(reply)).toBe(true);
  return reply;
}

/** A cluster on the shared server. Its pages refresh quickly, and its nodes stay Ready on one heartbeat. */
export async function createCluster(name, settings = {}) {
  const cluster = adminOf(server, name);
  await cluster.put({ policy: { heartbeatSeconds: 1, missedBeats: 3600 }, podCIDRs: ["10.244.0.0/16"], ...settings });
  return {
    ...cluster,
    page: `${server.url}/dashboard/clusters/${name}`,
    async boot(nodeName, { role = "worker", token, ...fields } = {}) {
      const registerRequest = { name: nodeName, nonce: randomUUID(), addresses: ["127.0.0.1"], ...fields };
      const { credential } = await post("/v1/register", token ?? (await cluster.token(role)), registerRequest);
      await post("/v1/heartbeat", credential, { ready: true, apiserverReady: role === "control-plane" });
      return (path, body) => post(path, credential, body);
    },
  };
}
