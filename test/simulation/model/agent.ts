import { undoUnfinishedChange } from "./agent-configuration.ts";
import { checkEpochAtBoot, followEpoch } from "./agent-fence.ts";
import { joinCluster } from "./agent-join.ts";
import { answerNodeTask, NODE_VERBS, nodeVerbsOf, runNodeTask } from "./agent-node-lane.ts";
import { reset } from "./agent-reset.ts";
import { isForSteward, runTasks, stewardVerbsOf, type Task } from "./agent-tasks.ts";
import { upkeepInfo } from "./agent-upkeep.ts";
import { PATIENTLY, Process } from "./process.ts";
import { CLUSTER } from "./rollcall.ts";
import type { Host } from "./world.ts";

/** The label by which the invariants tell which host a node stands for. */
export const HOST_LABEL = "host";

interface Receipt {
  heartbeatSeconds: number;
  checkSeconds?: number;
  apiserversVersion: number;
  bootstrap: string;
  joined: boolean;
  epoch: number;
  servedEpoch: number;
  tasks: Task[];
  credential?: string;
}

/** The agent's main loop, after agent/daemon/identity.sh and heartbeat.sh. */
export class Agent extends Process {
  #jobs = new Set<string>();
  #told: Pick<Receipt, "heartbeatSeconds" | "checkSeconds"> | undefined;
  #goodBeats = 0;
  #factsSent = "";

  async run(): Promise<void> {
    const { host, random } = this;
    undoUnfinishedChange(host);
    await checkEpochAtBoot(this);
    await this.sleep(0, random.pick([0, 3]));
    if (!host.removed && !host.registration) await this.#register();
    while (!host.removed) {
      const code = await this.#beat();
      this.#goodBeats = code === undefined ? this.#goodBeats + 1 : 0;
      const { heartbeatSeconds = 0, checkSeconds = Infinity } = this.#told ?? {};
      if (code === "unknown_node") await this.#register();
      else if (code === undefined && checkSeconds < heartbeatSeconds)
        await this.#restLong(heartbeatSeconds, checkSeconds);
      else await this.#nap(code === undefined ? 0.9 : 0.5);
    }
    this.stop();
  }

  /** After agent/daemon/long-interval.sh. */
  async #restLong(longSeconds: number, checkSeconds: number): Promise<void> {
    let hasNews = false;
    for (let rested = 0; !hasNews && rested + checkSeconds <= longSeconds; rested += checkSeconds) {
      const check = new Promise<boolean>((resolve) => {
        this.host.beatNow = () => resolve(true);
        this.world.scheduler.after(checkSeconds * 1000, () => resolve(false));
      });
      hasNews = (await this.resume(check)) || JSON.stringify(this.#facts()) !== this.#factsSent;
    }
  }

  /** Beats come as seldom as the policy allows, which makes them cheap to simulate and silence easy to reach. */
  #nap(shareOfGrace: number): Promise<void> {
    const { scheduler } = this.world;
    const random = this.world.randomFor(`heartbeats of ${this.host.title}`);
    const graceMs = this.world.graceMs(this.host.role);
    const intervalMs = graceMs / this.world.setup.policy.missedBeats;
    const longest = this.world.has("promptHeartbeats") ? intervalMs : Math.floor(graceMs * shareOfGrace);
    return this.resume(
      new Promise((resolve) => {
        this.host.beatNow = resolve;
        scheduler.after(random.between(Math.floor(longest * 0.7), longest), resolve);
      }),
    );
  }

  async #register(): Promise<void> {
    const { host, stage, world } = this;
    for (let failures = 1; !host.removed; failures++) {
      const application = {
        name: host.name,
        nonce: host.nonce,
        addresses: [host.machine.address],
        providerID: stage.cloud.providerId(host.claims),
        labels: { [HOST_LABEL]: String(host.serial) },
        member: host.state === "joined",
        podCIDRs: host.registration?.podCIDRs,
      };
      const token = host.token ?? stage.rollcall.tokens[host.role];
      const reply = await this.call<NonNullable<Host["registration"]>>("/v1/register", application, {
        ...PATIENTLY,
        bearer: token,
      });
      if (reply.ok) {
        if (host.registration) world.count("nodes that registered again");
        host.registration = { credential: reply.body.credential, podCIDRs: reply.body.podCIDRs };
        return;
      }
      if (reply.code !== "no_answer") world.count(`registrations refused: ${reply.code}`);
      host.removed ||= reply.code === "node_removed";
      await this.sleep(reply.retryAfterMs / 1000, reply.retryAfterMs / 1000 + Math.min(10 * failures, 60));
    }
  }

  #nodeInfo(): object | undefined {
    const {
      host,
      world: { setup },
    } = this;
    if (setup.upkeep) return upkeepInfo(host);
    if (setup.recovery) return { epoch: host.epoch };
    return setup.firstWish && { configuration: host.state === "joined" ? (host.undo ?? host.configured).digest : null };
  }

  #facts(): object {
    const { host, world } = this;
    const isJoined = host.state === "joined";
    const isLeftAlone = world.setup.bootstrap === "none";
    const isControlPlane = host.role === "control-plane";
    const mayRest = world.setup.agents === "current" && this.#told?.checkSeconds !== undefined && this.#goodBeats >= 2;
    const leaseFresh = (mayRest && isJoined && host.kubernetes?.isLeaseFresh(host)) || undefined;
    host.hasOfferedToRest ||= leaseFresh;
    return {
      ready: isLeftAlone || isJoined,
      apiserverReady: isControlPlane && (isLeftAlone || host.kubernetes?.etcd.serves(host) === true),
      addresses: [host.machine.address],
      kubeletVersion: host.kubeletVersion,
      member: isJoined,
      nodeInfo: this.#nodeInfo(),
      verbs: ["reset", ...nodeVerbsOf(world, host), ...(isControlPlane && isJoined ? stewardVerbsOf(world) : [])],
      leaseFresh,
    };
  }

  /** Returns the problem's code, if it failed. */
  async #beat(): Promise<string | undefined> {
    const { host, world } = this;
    const isJoined = host.state === "joined";
    const isControlPlane = host.role === "control-plane";
    const sentAt = world.now;
    const facts = this.#facts();
    this.#factsSent = JSON.stringify(facts);
    const reply = await this.call<Receipt>("/v1/heartbeat", facts);
    if (!reply.ok) {
      if (reply.code === "node_removed" && world.setup.recovery && isControlPlane) await followEpoch(this);
      host.removed ||= reply.code === "node_removed";
      return reply.code;
    }
    this.#told = reply.body;
    this.#actOn(reply.body, host.heardAt);
    if (world.now - host.heardAt > world.graceMs(host.role)) host.heardSince = world.now;
    host.heardAt = sentAt;
    if (isJoined) host.memberHeardAt = sentAt;
    return undefined;
  }

  #actOn(
    { credential, apiserversVersion, bootstrap, joined, tasks, epoch, servedEpoch }: Receipt,
    previouslyHeardAt: number,
  ): void {
    const { host } = this;
    if (credential && host.registration) host.registration.credential = credential;
    if (this.world.setup.recovery && host.role === "control-plane") {
      host.servedEpoch = servedEpoch;
      if (epoch === 0) host.epoch ??= 0;
      else if ((host.epoch ?? 0) < epoch)
        this.#startJob("epoch", () => followEpoch(this).then((isKnown) => isKnown && host.beatNow()));
    }
    if (apiserversVersion !== 0 && apiserversVersion !== host.apiservers?.version) {
      this.#startJob("follow", () => this.#follow());
    }
    if (bootstrap === "kubeadm" && host.state !== "reset" && !(joined && host.state === "joined")) {
      this.#startJob("join", () => joinCluster(this).then(() => host.state === "joined" && host.beatNow()));
    }
    // In a process of its own, as it outlives the agent.
    if (tasks.some(({ verb }) => verb === "reset")) this.#startJob("reset", () => reset(new Process(this.stage, host)));
    const own = tasks.find(({ verb }) => NODE_VERBS.includes(verb));
    if (own) this.#startJob("node task", () => runNodeTask(this, own, previouslyHeardAt));
    else if (host.lastTask && !host.lastTask.isAnswered && this.world.setup.agents === "current") {
      this.#startJob("node task", () => answerNodeTask(this));
    }
    if (tasks.some(isForSteward)) this.#startJob("tasks", () => runTasks(this, tasks));
  }

  async #follow(): Promise<void> {
    const reply = await this.call<NonNullable<Host["apiservers"]>>(`${CLUSTER}/apiservers`);
    if (!reply.ok || reply.body.apiservers.length === 0) return;
    const { version, apiservers } = reply.body;
    const held = this.host.apiservers;
    const isBlindStepBack = held && version < held.version && !apiservers.some((url) => held.apiservers.includes(url));
    this.host.apiservers = { version, apiservers: [...(isBlindStepBack ? held.apiservers : []), ...apiservers] };
  }

  #startJob(name: string, job: () => Promise<unknown>): void {
    if (this.#jobs.has(name)) return;
    this.#jobs.add(name);
    this.world.scheduler.spawn(job().then(() => this.#jobs.delete(name)));
  }
}
