import { randomBytes } from "node:crypto";
import { globSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { type Client, connect } from "./load.ts";
import { start } from "./processes.ts";

export function adminCalls(client: Client, adminToken: string) {
  async function admin(method: string, path: string, body?: object) {
    const headers = { authorization: `Bearer ${adminToken}` };
    const reply = await client.send({ method, path: `/v1/clusters/${path}`, headers, body: JSON.stringify(body) });
    return JSON.parse(String(reply));
  }
  /** Returns a worker token. */
  async function createCluster(name: string, settings: object = {}): Promise<string> {
    await admin("PUT", name, settings);
    return (await admin("POST", `${name}/tokens`, { role: "worker" })).token;
  }
  return { admin, createCluster };
}

/** The server that `npm start` runs, on a new database under `scratch`. */
export async function startRollcall(scratch: string, env = {}, script = "cli/serve.ts") {
  const stateDir = mkdtempSync(join(scratch, "rollcall-"));
  const adminToken = randomBytes(16).toString("hex");
  const secret = randomBytes(16).toString("hex");
  const command = [process.execPath, script, "--port", "0", "--state", stateDir];
  const server = start(command, { ...process.env, ADMIN_TOKEN: adminToken, ROLLCALL_SECRET: secret, ...env });
  const url = await server.until(() => /serving at (\S+)/.exec(server.output())?.[1]);
  const client = connect(url);

  return {
    ...server,
    url,
    secret,
    client,
    ...adminCalls(client, adminToken),
    /** The file behind the local D1, opened as `wrangler d1 execute --local` opens it: beside the running server. */
    openDatabase() {
      const [file = ""] = globSync(join(stateDir, "v3/d1/*/[0-9a-f]*.sqlite"));
      return new DatabaseSync(file, { timeout: 10_000 });
    },
    async stop() {
      await client.close();
      await server.stop();
    },
  };
}

export type Rollcall = Awaited<ReturnType<typeof startRollcall>>;

export const addressOf = (index: number): string => `172.16.${index >> 8}.${index & 255}`;

export async function asNode(client: Client, credential: string, path: string, body: object) {
  const headers = { authorization: `Bearer ${credential}`, "content-type": "application/json" };
  return JSON.parse(String(await client.send({ method: "POST", path, headers, body: JSON.stringify(body) })));
}

export async function register(client: Client, token: string, index: number, more: object = {}) {
  const registerRequest = {
    name: `node-${index}`,
    nonce: randomBytes(16).toString("hex"),
    addresses: [addressOf(index)],
    providerID: `hcloud://${index + 1}`,
    ...more,
  };
  return (await asNode(client, token, "/v1/register", registerRequest)) as { credential: string; podCIDRs: string[] };
}
