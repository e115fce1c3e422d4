import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parseEnv } from "node:util";
import { expect, onTestFinished } from "vitest";
import { adminOf } from "../../support/admin.ts";
import { commandsOf } from "../../support/manual.ts";
import { standInCloudflare } from "./cloudflare.ts";

// Each takes the deployment that the tutorial has made.

const savedPath = ({ settings }) => join(settings.XDG_CONFIG_HOME, "rollcall/rollcall.env");

/** The API token stands for `wrangler login`, which needs a browser. */
export async function upgradeAsInGuide({ run, cloudflare }) {
  const [onCloudflare] = commandsOf("docs/deploying.md");
  const secrets = cloudflare.secrets();

  expect(await run(onCloudflare.replace(/^npx wrangler login.*/, ""))).toContain("All is well");

  expect(cloudflare.secrets()).toEqual(secrets);
}

export async function backUpAsInGuide(deployment) {
  const { run, cloudflare } = deployment;
  const [goBack, copy, restore, ...others] = commandsOf("docs/backup.md");
  expect(others).toEqual([]);
  const saved = readFileSync(savedPath(deployment), "utf8");
  const prodOn = ({ url }) => adminOf({ url, adminToken: parseEnv(saved).ADMIN_TOKEN }, "prod");
  const post = ({ url }, path, bearer, body) =>
    fetch(url + path, { method: "POST", headers: { authorization: `Bearer ${bearer}` }, body: JSON.stringify(body) });
  await prodOn(cloudflare).put({ podCIDRs: ["10.244.0.0/16"] });
  const machine = { name: "w1", nonce: crypto.randomUUID(), addresses: ["10.0.0.1"] };
  const node = await (await post(cloudflare, "/v1/register", await prodOn(cloudflare).token("worker"), machine)).json();

  // wrangler refuses a time that is more than 30 days ago.
  const yesterday = new Date(Date.now() - 86_400_000).toISOString();
  await run(goBack.replace(/(?<=--timestamp )\S+/, yesterday));
  expect(cloudflare.transfers.travels).toEqual([yesterday]);

  await run(copy);
  const other = await standInCloudflare("rollcall");
  onTestFinished(() => other.close());
  writeFileSync(savedPath(deployment), saved.replace(/^(DATABASE_ID|ROLLCALL_URL)=.*\n/gm, ""));
  await run(restore.replace("rollcall deploy", `$& --url ${other.url}`), {
    CLOUDFLARE_API_BASE_URL: `${other.url}/client/v4`,
  });

  expect((await post(other, "/v1/heartbeat", node.credential, { ready: true })).status).toBe(200);
  expect(await prodOn(other).nodes()).toMatchObject([{ id: node.id, status: "Ready", podCIDRs: node.podCIDRs }]);
  expect([...cloudflare.unanswered, ...other.unanswered]).toEqual([]);
}
