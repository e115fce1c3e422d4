import type { Unstable_RawConfig } from "wrangler";
import { isLocation } from "../../src/lib/locations.ts";
import { UsageError } from "../errors.ts";
import { DEFAULT_DEPLOYMENT } from "../install.ts";
import type { SecretsFile } from "../local-secrets.ts";

export interface Choices {
  name: string;
  location?: string;
  singleCron?: boolean;
  var?: Record<string, string>;
}

/** Every minute, in a spelling that the Worker does not know, which has it run every reconciler. */
const CATCH_ALL_CRON = "0/1 * * * *";

/** The choices that outlast a run, as lines of the deployment's file. */
export function rememberedChoices({ location, singleCron, var: vars = {} }: Choices): Record<string, string> {
  return {
    ...(isLocation(location) && { VAR_HEARTBEAT_LOCATION: location }),
    ...Object.fromEntries(Object.entries(vars).map(([name, value]) => [`VAR_${name}`, value])),
    ...(singleCron !== undefined && { SINGLE_CRON: String(singleCron) }),
  };
}

/** wrangler.toml, with one deployment's choices in it. */
export function deploymentConfig(base: Unstable_RawConfig, choices: Choices, saved: SecretsFile): Unstable_RawConfig {
  const { name } = choices;
  const { vars = {}, d1_databases: databases = [] } = base;
  const unknown = Object.keys(choices.var ?? {}).find((setting) => !Object.hasOwn(vars, setting));
  if (unknown) throw new UsageError(`${unknown} is not a setting. There are: ${Object.keys(vars).join(", ")}`);

  const given = rememberedChoices(choices);
  const chosen = (key: string): string | undefined => given[key] ?? saved.get(key);
  return {
    ...base,
    name,
    // An id in wrangler.toml is from a deployment made by hand, under the default name.
    d1_databases: databases.map(({ database_id, ...database }) =>
      name === DEFAULT_DEPLOYMENT && database_id ? { ...database, database_id } : { ...database, database_name: name },
    ),
    r2_buckets: (base.r2_buckets ?? []).map((bucket) =>
      name === DEFAULT_DEPLOYMENT ? bucket : { ...bucket, bucket_name: `${name}-backups` },
    ),
    vars: Object.fromEntries(
      Object.entries(vars).map(([setting, value]) => [setting, chosen(`VAR_${setting}`) ?? value]),
    ),
    ...(chosen("SINGLE_CRON") === "true" && { triggers: { crons: [CATCH_ALL_CRON] } }),
  };
}
