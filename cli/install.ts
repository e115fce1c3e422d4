import { homedir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";

export const projectRoot = dirname(import.meta.dirname);

/** Whether this runs from the source, and not from the package's dist/. */
export const isCheckout = basename(import.meta.dirname) === "cli";

export function startedByOwnScript(env: NodeJS.ProcessEnv): boolean {
  return env.npm_package_name === "rollcall" && ["start", "rollcall"].includes(env.npm_lifecycle_event ?? "");
}

/** What the user types to get this command. */
export function invocation(env: NodeJS.ProcessEnv): string {
  if (isCheckout) return "npm run -s rollcall --";
  return env.npm_command === "exec" ? "npx rollcall" : "rollcall";
}

/** The default is where wrangler looks too. A package never keeps data in its own folder, which an upgrade replaces. */
export function stateDirOf(given: string | undefined): string {
  return resolve(given ?? join(isCheckout ? projectRoot : "", ".wrangler/state"));
}

export function localSecretsPath(stateDir: string): string {
  return join(stateDir, "secrets.env");
}

export const DEFAULT_DEPLOYMENT = "rollcall";

export function deploymentPath(name: string, env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CONFIG_HOME || join(homedir(), ".config"), "rollcall", `${name}.env`);
}

export function cacheFolder(env: NodeJS.ProcessEnv): string {
  return join(env.XDG_CACHE_HOME || join(homedir(), ".cache"), "rollcall");
}
