import { BEHIND_SECONDS } from "../overview.ts";
import { estimateUsage, FREE_PLAN, PAID_DATABASE_BYTES, type Usage } from "../plan.ts";
import type { Area } from "./catalog.ts";
import { findingsOf, type Health, type Sighting } from "./finding.ts";

type Sightings = (Sighting | false)[];

export interface DeploymentFacts {
  /** By name, the length of each secret that is set. */
  secretLengths: Record<string, number | undefined>;
  missingBindings: string[];
  plan: "free" | "paid" | "local";
  migrations: { missing: string[]; unknown: string[] };
  /** These cannot be read without the migrations. The last two are not told to a token for only some clusters. */
  crons?: { firstClusterAt: number | null; succeededAt: number | null } | undefined;
  databaseBytes?: number | undefined;
  usage?: Usage | undefined;
}

const LEAST_SECRET_CHARACTERS = 20;
const FILLING_SHARE = 0.8;
/** A boot storm, a rollout or an outage needs the rest. */
const QUIET_DAY_SHARE = 2 / 3;

const WITHOUT_BINDING: Record<string, string> = {
  BACKUPS: "a cluster's backups need an S3-compatible bucket",
  DOORBELLS: "an order waits for the next heartbeat, and no node gets the long interval",
  RECONCILERS: "one cluster's slow cloud delays the others",
  HEARTBEATS: "heartbeats are written one by one",
};

function ofSecrets({ secretLengths: { ROLLCALL_PREVIOUS_SECRET: previous, ...current } }: DeploymentFacts): Sightings {
  return [
    ...Object.entries(current).map(
      ([name, length = Infinity]): Sighting | false =>
        length < LEAST_SECRET_CHARACTERS && {
          reason: "SecretWeak",
          title: `${name} is short`,
          cause: `It has under ${LEAST_SECRET_CHARACTERS} characters, so it may be guessed.`,
        },
    ),
    previous !== undefined && {
      reason: "RotationUnfinished",
      title: "ROLLCALL_PREVIOUS_SECRET is still set",
      cause: "Credentials that were signed with the old secret still work.",
    },
  ];
}

function ofMigrations({ migrations: { missing, unknown } }: DeploymentFacts): Sightings {
  return [
    missing.length > 0 && {
      reason: "MigrationsMissing",
      title: "The database lacks migrations",
      cause: `Requests fail until these are applied: ${missing.join(", ")}.`,
    },
    unknown.length > 0 && {
      reason: "DatabaseAhead",
      title: "The database is newer than the Worker",
      cause: `A later release applied these migrations: ${unknown.join(", ")}.`,
    },
  ];
}

function ofCrons({ crons }: DeploymentFacts, now: number): Sighting | false {
  const since = crons?.succeededAt ?? crons?.firstClusterAt ?? now;
  return (
    now - since > BEHIND_SECONDS * 1000 && {
      reason: "CronsStopped",
      title: "The crons do not run",
      cause: `No reconciler has succeeded for ${Math.floor((now - since) / 60_000)} minutes, so nothing heals and no webhook is sent.`,
    }
  );
}

function ofStorage({ missingBindings, databaseBytes = 0, plan }: DeploymentFacts): Sightings {
  const most = { free: FREE_PLAN.databaseBytes, paid: PAID_DATABASE_BYTES, local: Infinity }[plan];
  const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6).toLocaleString("en-US")} MB`;
  return [
    ...missingBindings.map(
      (name): Sighting => ({
        reason: "BindingMissing",
        title: `The Worker has no ${name} binding`,
        cause: `Without it, ${WITHOUT_BINDING[name]}.`,
      }),
    ),
    databaseBytes > most * FILLING_SHARE && {
      reason: "DatabaseFilling",
      title: "The database is filling up",
      cause: `It holds ${megabytes(databaseBytes)}, and the ${plan} plan allows ${megabytes(most)}.`,
    },
  ];
}

function ofHeadroom({ plan, usage }: DeploymentFacts): Sighting | false {
  if (plan !== "free" || !usage) return false;
  const { requests, rowsWritten } = estimateUsage(usage);
  const share = Math.max(requests / FREE_PLAN.requestsPerDay, rowsWritten / FREE_PLAN.rowsWrittenPerDay);
  return (
    share > QUIET_DAY_SHARE && {
      reason: "HeadroomLow",
      title: "The free plan has little room left",
      cause: `At today's intervals, a quiet day takes about ${Math.round(share * 100)}% of its daily requests or writes. Past a cap, Rollcall answers nothing until 00:00 UTC.`,
    }
  );
}

export function deploymentHealthOf(facts: DeploymentFacts, now: number): Health {
  const checked: (Area | false)[] = [
    "secrets",
    "migrations",
    facts.crons?.firstClusterAt != null && "crons",
    "storage",
    facts.usage !== undefined && facts.plan === "free" && "headroom",
  ];
  const sightings = [ofSecrets(facts), ofMigrations(facts), ofCrons(facts, now), ofStorage(facts), ofHeadroom(facts)];
  return { checked: checked.filter((area) => area !== false), findings: findingsOf(sightings.flat(), "", now) };
}
