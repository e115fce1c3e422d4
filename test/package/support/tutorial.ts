import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { scratchFolder } from "../../local/support/process.ts";
import { blocksOf } from "../../support/manual.ts";
import { ACCOUNT_ID, API_TOKEN, standInCloudflare } from "./cloudflare.ts";

const steps = blocksOf("docs/tutorial.md", "sh");

/** What keeps wrangler on loopback, at the stand-in. `home` is a scratch folder. */
export function cloudflareSettings(cloudflare, home) {
  // After an error that it did not expect, wrangler asks npm for a newer version, unless it has a recent answer.
  mkdirSync(join(home, "update-check"));
  writeFileSync(
    join(home, "update-check/wrangler-latest.json"),
    JSON.stringify({ latest: null, lastUpdate: Date.now() }),
  );
  return {
    HOME: home,
    TMPDIR: home,
    XDG_CONFIG_HOME: home,
    WRANGLER_CACHE_DIR: join(home, "cache"),
    CLOUDFLARE_API_BASE_URL: `${cloudflare.url}/client/v4`,
    CLOUDFLARE_API_TOKEN: API_TOKEN,
    CLOUDFLARE_ACCOUNT_ID: ACCOUNT_ID,
    NODE_OPTIONS: `--require "${join(import.meta.dirname, "loopback-only.cjs")}"`,
    CONNECTION_LOG: join(home, "connections"),
  };
}

/** For a user who has followed the quick start, whose installation is the tutorial's. The stand-in has no workers.dev. */
export async function deployAsInTutorial(user) {
  const [, install, setPath] = /^(npm init.*\n.*\n)(.*\n)$/.exec(steps.get("1. Install the command"));
  expect(readFileSync("docs/quick-start.md", "utf8")).toContain(install);
  const cloudflare = await standInCloudflare("rollcall");
  onTestFinished(() => cloudflare.close());
  const deploy = steps.get("2. Deploy Rollcall").replace("deploy", `deploy --url ${cloudflare.url}`);
  const settings = cloudflareSettings(cloudflare, scratchFolder());
  const run = (script, more) => user.run(setPath + script, { ...settings, ...more });

  expect(await run(deploy)).toMatch(/ok +secrets, migrations(.*\n)+All is well/);

  return { run, cloudflare, settings };
}
