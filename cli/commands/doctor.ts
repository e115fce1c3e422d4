import type { Command } from "commander";
import { rfc3339 } from "../../src/lib/events.ts";
import { counted, findingsOf } from "../../src/monitoring/rules/findings/finding.ts";
import { ApiError, type Client, clusterPath } from "../api/client.ts";
import type { Cluster, Health, Identity } from "../api/replies.ts";
import { QuietFailure } from "../errors.ts";
import { outputOption, withExamples } from "../options.ts";
import { healthLines } from "../output/findings.ts";
import { section } from "../output/layout.ts";
import { isStructured } from "../output/structured.ts";
import type { Session } from "../session.ts";

type ClusterHealth = Health & { name: string };

/** A Rollcall that cannot be asked is the first thing that a doctor should report. */
async function examineDeployment(client: Client): Promise<Health> {
  try {
    return await client.get<Health>("/v1/health");
  } catch (error) {
    if (!(error instanceof ApiError)) throw error;
    const cause =
      error.code === "route_not_found" ? "It is older than this command, and has no health to ask for." : error.message;
    const found = findingsOf([{ reason: "RollcallUnusable", title: "Rollcall cannot be used", cause }], "", Date.now());
    return { healthy: false, checked: [], findings: found.map((one) => ({ ...one, asOf: rfc3339(one.asOf) })) };
  }
}

async function* examineClusters(session: Session): AsyncGenerator<ClusterHealth> {
  const client = await session.client();
  const named = session.namedCluster();
  const names = named === undefined ? (await client.list<Cluster>("/v1/clusters")).map(({ name }) => name) : [named];
  const mayProbe = (await client.get<Identity>("/v1/whoami")).access === "admin";
  if (!mayProbe) session.out.note("This token only reads, so no cloud account and no bucket is called.");
  for (const name of names) {
    const path = clusterPath(name);
    const call = mayProbe
      ? ({ method: "POST", path: `${path}/probe` } as const)
      : ({ method: "GET", path: `${path}/health` } as const);
    yield { name, ...(await client.send<Health>(call)) };
  }
}

function conclusion(all: Health[]): string {
  const findings = all.flatMap((health) => health.findings);
  const broken = findings.filter(({ level }) => level === "broken").length;
  if (broken > 0) return `${counted(broken, "thing is", "things are")} broken.`;
  return findings.length > 0 ? "Nothing is broken. Only advice is left." : "All is well.";
}

async function doctor(session: Session, { output }: { output?: string }): Promise<void> {
  const { out } = session;
  const client = await session.client();
  const deployment = await examineDeployment(client);
  if (!isStructured(output)) out.printAll(section(`Rollcall at ${client.url}`, healthLines(deployment)).slice(1));

  const clusters: ClusterHealth[] = [];
  const isUsable = !deployment.findings.some(({ reason }) =>
    ["RollcallUnusable", "MigrationsMissing"].includes(reason),
  );
  for await (const cluster of isUsable ? examineClusters(session) : []) {
    clusters.push(cluster);
    if (!isStructured(output)) out.printAll(section(`Cluster ${cluster.name}`, healthLines(cluster)));
  }
  const healthy = [deployment, ...clusters].every((health) => health.healthy);
  if (isStructured(output)) out.printData({ healthy, deployment, clusters }, output);
  else out.print("", conclusion([deployment, ...clusters]));
  if (!healthy) throw new QuietFailure();
}

export function addDoctor(program: Command, session: Session): void {
  const command = program
    .command("doctor")
    .description("check the deployment and each cluster; exits with 1 if something is broken")
    .addOption(outputOption())
    .action((options: { output?: string }) => doctor(session, options));
  withExamples(command, "rollcall doctor", "rollcall doctor -c prod -o json");
}
