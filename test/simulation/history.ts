import { hash } from "node:crypto";
import { approveOwnMachines } from "./approvals.ts";
import type { Scene } from "./blows.ts";
import { converge } from "./convergence.ts";
import type { Database } from "./engine/database.ts";
import type { Product } from "./engine/product.ts";
import { Random } from "./engine/random.ts";
import { within } from "./engine/runtime.ts";
import { Scheduler } from "./engine/scheduler.ts";
import { isHidingSurvivable, strike } from "./faults.ts";
import { Watch } from "./invariants.ts";
import { LeaseWatch } from "./lease-watch.ts";
import { convergePools } from "./machine-pool-convergence.ts";
import { Pools } from "./machine-pools.ts";
import { Cloud } from "./model/cloud.ts";
import { settingsFor } from "./model/configuration.ts";
import { boot, start } from "./model/machines.ts";
import { Rollcall } from "./model/rollcall.ts";
import { moveWorkers } from "./model/snapshots.ts";
import type { Setup } from "./model/world.ts";
import { type Host, Violation, World } from "./model/world.ts";
import { OrderWatch } from "./order-watch.ts";
import { type Plot, plotOf } from "./plot.ts";
import { RecoveryWatch } from "./recovery-watch.ts";
import { checkThefts } from "./theft-watch.ts";
import { hasRollout } from "./upgrade-faults.ts";

export interface Outcome {
  seed: number;
  /** `invariant` is missing if the simulation itself broke. */
  failure: { invariant: string | undefined; message: string } | undefined;
  counts: Record<string, number>;
  /** Of the trace. Two runs of one seed must agree on it. */
  digest: string;
}

const AMBUSH_MS = 10 * 60_000;

async function setUp(scene: Scene): Promise<void> {
  const { world, rollcall, cloud } = scene;
  const { bootstrap, podCIDRs, policy, controlPlanes, workers, firstWish, recovery, gate } = world.setup;
  await rollcall.insist("PUT", "", { bootstrap, podCIDRs, policy, kubeadm: firstWish && settingsFor(firstWish) });
  if (recovery) {
    await rollcall.insist("PUT", "", {
      recovery: { automatic: recovery === "automatic", maxBackupAgeSeconds: world.maxBackupAgeSeconds },
    });
    await rollcall.insist("PUT", "/backup-policy", { everySeconds: 240, keep: 2 });
  }
  if (cloud.account()) await rollcall.insist("PUT", "/providers/cloud", cloud.account());
  const terms = gate && (gate === "approval" ? { requireApproval: true } : { provider: "cloud" });
  for (const role of ["control-plane", "worker"] as const) {
    rollcall.tokens[role] = (await rollcall.insist<{ token: string }>("POST", "/tokens", { role, ...terms })).token;
  }
  if (gate === "approval") world.scheduler.spawn(approveOwnMachines(scene));
  if (scene.pools) return scene.pools.setUp();
  for (let index = 0; index < controlPlanes + workers; index++) {
    boot(scene, { role: index < controlPlanes ? "control-plane" : "worker" });
  }
}

async function renewLeases({ scheduler, clusters }: World): Promise<never> {
  for (; ; await scheduler.sleep(10_000)) for (const kubernetes of clusters) kubernetes.renewLeases();
}

async function watchRestores(world: World, watch: RecoveryWatch): Promise<never> {
  for (; ; await world.scheduler.sleep(2000)) {
    moveWorkers(world);
    watch.checkServing();
  }
}

async function watchLeases(world: World, watch: LeaseWatch): Promise<never> {
  for (; ; await world.scheduler.sleep(5000)) watch.check();
}

async function unleash(scene: Scene, { calmMs, blows }: Plot): Promise<void> {
  const { world, backups, rollcall } = scene;
  const needsBackups = blows.some(({ fault }) => fault === "the database is restored");
  const wait = async (ms: number): Promise<void> => {
    if (needsBackups) backups.push({ at: world.now, snapshot: rollcall.database.snapshot() });
    await world.scheduler.sleep(ms);
  };
  const isUp = ({ state, apiservers }: Host): boolean =>
    world.setup.bootstrap === "none" ? apiservers !== undefined : state === "joined";

  const calmUntil = world.now + calmMs;
  const isBuilt = (): boolean => scene.pools?.isWhole() ?? world.hosts.slice(0, world.setup.blocks).every(isUp);
  while (world.now < calmUntil && !isBuilt()) await wait(15_000);
  for (const { afterMs, fault, seed } of blows) {
    await wait(afterMs);
    scene.random = new Random(seed);
    strike(scene, fault);
  }
}

async function calmDown(scene: Scene): Promise<void> {
  const { world, rollcall, cloud, struck, random } = scene;
  const { scheduler } = world;
  const lastFaultEnds = (): number =>
    Math.max(
      ...world.weather.values(),
      ...world.running.flatMap(({ machine, stalledUntil = 0 }) => [
        machine.cutOffUntil,
        machine.isolatedUntil,
        stalledUntil,
      ]),
      scene.pendingUntil,
    );
  const ambushesEnd = world.now + AMBUSH_MS;
  while (world.ambushes.length > 0 && world.upgrade?.status === "running" && world.now < ambushesEnd) {
    await scheduler.sleep(10_000);
  }
  world.ambushes = [];
  while (world.now < lastFaultEnds()) await scheduler.sleep(lastFaultEnds() - world.now);
  if (scene.pause) {
    await scene.pause;
    world.pausedAt = Infinity;
    await rollcall.insist("PUT", "", { paused: false });
  }
  world.log("The faults are over.");
  // A rollout or a restore cannot do without a control-plane node.
  const isNeeded = ({ role }: Host): boolean =>
    role === "control-plane" && (hasRollout(scene) || world.setup.recovery !== undefined);
  for (const host of world.living) if (random.chance(0.6) || isNeeded(host)) start(scene, host);
  if (cloud.account() && [...struck].some((fault) => /credentials|secret/.test(fault))) {
    // After any earlier save that is still on its way.
    await scheduler.sleep(60_000);
    await rollcall.insist("PUT", "/providers/cloud", cloud.account());
  }
}

/** What happens to a cluster once its machines have booted. */
export interface Story {
  setup: Setup;
  tell(scene: Scene): Promise<void>;
}

function storyOf(seed: number): Story {
  const plot = plotOf(seed);
  return {
    setup: plot.setup,
    async tell(scene) {
      await unleash(scene, plot);
      await calmDown(scene);
      await (scene.pools ? convergePools(scene, scene.pools) : converge(scene));
    },
  };
}

async function play(scene: Scene, story: Story, recovery: RecoveryWatch | undefined): Promise<void> {
  const { world, rollcall } = scene;
  await setUp(scene);
  world.scheduler.spawn(rollcall.runCrons());
  world.scheduler.spawn(renewLeases(world));
  if (world.setup.hasDoorbells) world.scheduler.spawn(watchLeases(world, new LeaseWatch(world, rollcall.database)));
  if (recovery) world.scheduler.spawn(watchRestores(world, recovery));
  await story.tell(scene);
}

export async function runHistory(
  product: Product,
  database: Database,
  seed: number,
  story = storyOf(seed),
): Promise<Outcome & { trace: string[] }> {
  const random = new Random(~seed);
  const scheduler = new Scheduler();
  const world = new World(scheduler, random, story.setup);
  world.log(JSON.stringify(world.setup));
  database.restore();
  const rollcall = new Rollcall(world, product, database);
  const watch = new Watch(world, database);
  const cloud = new Cloud(world);
  const orders = new OrderWatch(world);
  const recovery = world.setup.recovery && new RecoveryWatch(world, database, rollcall.bucket);
  rollcall.onRequest = (host) => orders.onRequest(host);
  rollcall.onWrite = () => {
    watch.check();
    recovery?.check();
    if (world.setup.gate) checkThefts(world, database);
    if (!isHidingSurvivable(watch)) world.weather.delete("emptyCloud");
  };
  const scene: Scene = { world, rollcall, cloud, watch, backups: [], struck: new Set(), pendingUntil: 0, random };
  if (world.setup.pools) cloud.fleet = scene.pools = new Pools(scene);
  const surroundings = {
    scheduler,
    random: random.fork("product"),
    fetch: cloud.fetch.bind(cloud),
    logError: rollcall.logError.bind(rollcall),
  };
  await within(surroundings, () => scheduler.run(play(scene, story, recovery)));

  const error = scheduler.failure;
  const failure =
    error instanceof Violation
      ? { invariant: error.invariant, message: error.message }
      : error && { invariant: undefined, message: error.stack ?? error.message };
  const { counts, trace } = world;
  return { seed, failure, counts, trace, digest: hash("sha256", trace.join("\n")) };
}
