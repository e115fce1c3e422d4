import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect } from "vitest";
import { launchForTest, runToEnd, scratchFolder } from "../../local/support/process.ts";
import { urlOf } from "../../local/support/server.ts";

const page = readFileSync("docs/quick-start.md", "utf8");
const steps = [...page.matchAll(/```sh\n([^`]+)```(?:\n\n```text\n([^`]+)```)?/g)].map(([, script, shown = ""]) => ({
  script,
  // The page elides with "...".
  shown: shown.split("...").flatMap((part) => part.trim() || []),
}));

export async function succeed(argv, options) {
  const { code, output, stdout } = await runToEnd(argv, options);
  expect(code, output).toBe(0);
  return stdout;
}

/** A new user's shell, in an empty folder, with nothing of this checkout or of `npm run` in its environment. */
export function newUser(source) {
  const folder = join(scratchFolder(), "trial");
  const isOwn = (name) =>
    /^(npm_(?!config_)|npm_config_(local_)?prefix|INIT_CWD|ROLLCALL_|CLOUDFLARE_|ADMIN_TOKEN)/.test(name);
  const env = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !isOwn(name))),
    PATH: `${dirname(process.execPath)}:${process.env.PATH.split(":")
      .filter((path) => !path.includes("node_modules"))
      .join(":")}`,
    SOURCE: source,
    XDG_CONFIG_HOME: scratchFolder(),
    // On a cloud machine, the agent would otherwise find a providerID.
    ROLLCALL_PROVIDER_ID: "none",
    npm_config_prefer_offline: "true",
    npm_config_audit: "false",
  };
  const argv = (script) => ["sh", "-ec", `mkdir -p "$0"; cd "$0"\n${script}`, folder];
  return {
    folder,
    run: (script, more) => succeed(argv(script), { env: { ...env, ...more } }),
    start: (script) => launchForTest(argv(script), { env }),
  };
}

export async function followQuickStart(user) {
  const [install, serve, create, agent, ready, ...afterSilence] = steps;
  const see = async ({ script, shown }) => {
    const missing = async () => {
      const printed = await user.run(script);
      return shown.every((part) => printed.includes(part)) ? "" : printed;
    };
    expect(shown).not.toEqual([]);
    // A reader would run it again until it looks like the page.
    await expect.poll(missing, { timeout: 180_000 }).toBe("");
  };

  expect(steps).toHaveLength(page.match(/```sh/g).length);
  await user.run(install.script);
  const server = user.start(serve.script);
  await urlOf(server);
  await user.run(create.script);
  const running = user.start(agent.script);
  await see(ready);
  await running.stop("SIGINT");
  for (const step of afterSilence) await see(step);
  return server.output;
}
