import { once } from "node:events";
import { createServer, type IncomingMessage } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { Machine, MachineSpec } from "./machine.ts";

export interface Server {
  id: number;
  name: string;
  labels: Record<string, string>;
  machine: Machine;
}

export interface StandInCloud {
  endpoint: string;
  servers: Map<number, Server>;
  destroy(server: Server): void;
}

type Answer = [status: number, body: object];

const NOT_FOUND: Answer = [404, { error: { code: "not_found", message: "not found" } }];

function describe({ id, name, labels, machine }: Server): object {
  return { id, name, labels, status: "running", public_net: {}, private_net: [{ ip: machine.address }] };
}

/** Answers, on loopback, the calls of Hetzner's API that a pool makes. Each server that it creates is booted. */
export async function startStandInCloud(boot: (spec: MachineSpec) => Machine): Promise<StandInCloud> {
  const servers = new Map<number, Server>();
  let lastId = 0;

  const destroy = (server: Server): void => {
    server.machine.cutPower();
    servers.delete(server.id);
  };
  const create = async (request: IncomingMessage): Promise<Answer> => {
    const { name, labels, user_data: userData } = (await json(request)) as Server & { user_data: string };
    const id = ++lastId;
    const server = { id, name, labels, machine: boot({ id, name, userData }) };
    servers.set(id, server);
    return [201, { server: describe(server) }];
  };
  const answer = async (request: IncomingMessage): Promise<Answer> => {
    const [, id] = /^\/v1\/servers\/(\d+)$/.exec(request.url ?? "") ?? [];
    if (id === undefined)
      return request.method === "POST" ? create(request) : [200, { servers: [...servers.values()].map(describe) }];
    const server = servers.get(Number(id));
    if (server && request.method === "DELETE") destroy(server);
    return server ? [200, { server: describe(server) }] : NOT_FOUND;
  };

  const listener = createServer(async (request, response) => {
    const [status, body] = await answer(request);
    response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
  });
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return { endpoint: `http://127.0.0.1:${(listener.address() as AddressInfo).port}/v1`, servers, destroy };
}
