import { isLocation, locations } from "../../src/lib/locations.ts";
import { inScratchFolder } from "../files.ts";
import { DEFAULT_DEPLOYMENT, deploymentPath, invocation } from "../install.ts";
import { newSecret, SecretsFile } from "../local-secrets.ts";
import type { Session } from "../session.ts";
import { readPortableConfig, WranglerError } from "../wrangler.ts";
import { Account } from "./account.ts";
import { type Choices, deploymentConfig, rememberedChoices } from "./config.ts";
import { addressAmong, awaitHealth } from "./health.ts";
import { keepMissingSecrets } from "./secrets.ts";

export interface DeployOptions extends Choices {
  url?: string | undefined;
  rotate?: string[];
  timeout: number;
}

async function withAccount(
  { io }: Session,
  options: DeployOptions,
  work: (account: Account, saved: SecretsFile) => Promise<void>,
): Promise<void> {
  const saved = await SecretsFile.open(deploymentPath(options.name, io.env));
  const config = deploymentConfig(await readPortableConfig(), options, saved);
  await inScratchFolder((folder) => work(new Account(folder, config, io.env), saved));
}

export function dryRun(session: Session, options: DeployOptions): Promise<void> {
  return withAccount(session, options, async (account) => {
    session.out.printAll((await account.build()).trim().split("\n"));
    session.out.print(`The Worker ${options.name} builds. Nothing was sent to Cloudflare (dry run).`);
  });
}

/** Only reads, and refuses what would lose a roll or mix up two deployments. */
async function inspectAccount(account: Account, saved: SecretsFile, name: string) {
  const databaseId = await account.findDatabase().catch((error: unknown) => {
    if (!(error instanceof WranglerError)) throw error;
    throw new WranglerError(`${error.message}\n\nIf you are not signed in, run: npx wrangler login`);
  });
  const secretNames = await account.secretNames();
  if (!databaseId && secretNames) {
    throw new Error(
      `A Worker named ${name} exists, but no database of that name. If it is not Rollcall, choose another --name. ` +
        `If it is, and you mean to start with an empty roll, run: npx wrangler d1 create ${name}`,
    );
  }
  const savedId = saved.get("DATABASE_ID");
  if (savedId && savedId !== databaseId) {
    throw new Error(
      `${saved.path} is for the database ${savedId}, which is not this account's ${name}. For another account, ` +
        "choose another --name. If you replaced the database, delete the line DATABASE_ID.",
    );
  }
  return { databaseId, secretNames: secretNames ?? [] };
}

/** A deployment that has had its bucket never goes on without: its backups would stop. */
async function provideBucket({ out }: Session, account: Account, saved: SecretsFile): Promise<void> {
  const obstacle = await account.ensureBucket();
  if (!obstacle) return void (await saved.set("HAS_BUCKET", "true"));
  if (saved.get("HAS_BUCKET") === "true") {
    throw new Error(
      `This deployment keeps backups in R2, but ${obstacle}. To go on without, delete the line HAS_BUCKET from ${saved.path}.`,
    );
  }
  account.leaveOutBucket();
  out.warn(`Deploying with no bucket, since ${obstacle}. A cluster then needs an S3-compatible one for its backups.`);
}

function farewell({ io }: Session, name: string, url: string, saved: SecretsFile): string[] {
  const next = `${invocation(io.env)} get clusters${name === DEFAULT_DEPLOYMENT ? "" : ` --deployment ${name}`}`;
  return [
    `Rollcall is serving at ${url}`,
    `The dashboard is at ${url}/dashboard`,
    saved.get("ADMIN_TOKEN")
      ? `Its secrets are in ${saved.path}. Cloudflare cannot show them again, so keep a copy.`
      : "This machine does not have its admin token. Set ROLLCALL_ADMIN_TOKEN, or deploy with --rotate ADMIN_TOKEN.",
    `Next: ${next}`,
  ];
}

/** Every step can be repeated, so the cure for a failure at any of them is to run it again. */
export function deploy(session: Session, options: DeployOptions): Promise<void> {
  const { out, io } = session;
  const { name, location, rotate = [] } = options;
  // Not an error: wrangler judges it for a new database, and scripts pass it to every later run too.
  if (location !== undefined && !isLocation(location)) {
    out.note(`The heartbeats' object stays where it is, since --location is not one of ${locations.join(", ")}.`);
  }
  return withAccount(session, options, async (account, saved) => {
    out.note("Looking at the account");
    const found = await inspectAccount(account, saved, name);

    if (!found.databaseId) out.note(`Creating the database ${name}`);
    const databaseId = found.databaseId ?? (await account.createDatabase(location));
    account.pinDatabase(await saved.set("DATABASE_ID", databaseId));
    // Now, since the database stays where it is even if the rest of this run fails.
    if (!found.databaseId && isLocation(location)) await saved.set("VAR_HEARTBEAT_LOCATION", location);
    await provideBucket(session, account, saved);
    // First, since the old Worker runs on the new schema, and the new one does not on the old.
    out.note("Applying migrations");
    await account.migrate();

    const rotated = Object.fromEntries(rotate.map((token) => [token, newSecret()]));
    const secrets = { ...(await keepMissingSecrets(found.secretNames, saved, io.env)), ...rotated };
    for (const secret of Object.keys(secrets)) {
      out.note(`Setting ${secret}${secrets[secret] === io.env[secret]?.trim() ? ", from the environment" : ""}`);
    }
    out.note(`Uploading the Worker ${name}`);
    const targets = await account.upload(secrets);
    // Only now, so that a failed upload does not lose the token that still works.
    for (const [key, value] of Object.entries({ ...rotated, ...rememberedChoices(options) }))
      await saved.set(key, value);

    const url = options.url ?? saved.get("ROLLCALL_URL") ?? addressAmong(targets);
    if (!url) throw new Error("The Worker is deployed, but has no address to check. Give one with --url.");
    await saved.set("ROLLCALL_URL", url);
    out.note(`Checking ${url}`);
    await awaitHealth(url, saved.get("ADMIN_TOKEN"), options.timeout);
    out.printAll(farewell(session, name, url, saved));
  });
}
