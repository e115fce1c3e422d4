import { type Host, isRunning, type World } from "./world.ts";

export interface Member {
  id: string;
  host: Host;
  address: string;
  isLearner: boolean;
  hasStarted: boolean;
  /** Its data is gone from its host. */
  isWiped: boolean;
  /** Until it is defragmented. */
  isFull?: boolean;
}

export interface Surveyed {
  id: string;
  name: string;
  peerUrl: string;
  isLearner: boolean;
  health: "healthy" | "unhealthy" | "unreachable";
}

function isMajority<Voter extends { isLearner: boolean }>(
  members: Voter[],
  counts: (voter: Voter) => boolean,
): boolean {
  const voters = members.filter((member) => !member.isLearner);
  return voters.filter(counts).length * 2 > voters.length;
}

/** The check that the agent's `objection_to_removing` makes. */
export function mayRemove(survey: Surveyed[], id: string, grounds: string): boolean {
  const member = survey.find((each) => each.id === id);
  if (!member) return true;
  const isHealthy = ({ health }: Surveyed): boolean => health === "healthy";
  const rest = survey.filter((each) => each !== member);
  if (!isMajority(survey, isHealthy) || !isMajority(rest, isHealthy)) return false;
  if (grounds === "NodeRemoved") return member.health === "unreachable";
  return grounds !== "JoinAbandoned" || member.isLearner || member.name === "";
}

/** etcd's membership and quorum. Unlike the real one, it carries out a removal that costs it its quorum. */
export class Etcd {
  members: Member[] = [];
  hasAlarm = false;
  /** The surveys that stewards have sent to Rollcall. */
  readonly reported: { at: number; survey: Surveyed[] }[] = [];
  /** What each member last knew of the list. One that is cut off goes on serving that. */
  #views = new Map<Member, Member[]>();
  #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  #isUp({ host, hasStarted, isWiped }: Member): boolean {
    return hasStarted && !isWiped && isRunning(host) && this.#world.now >= host.etcdStartsAt;
  }

  #connects(a: Host, b: Host): boolean {
    return a === b || this.#world.now >= Math.max(a.machine.isolatedUntil, b.machine.isolatedUntil);
  }

  #hasQuorumAt(host: Host, members = this.members): boolean {
    return isMajority(members, (voter) => this.#isUp(voter) && this.#connects(host, voter.host));
  }

  get hasQuorum(): boolean {
    return this.members.some((member) => this.#isUp(member) && this.#hasQuorumAt(member.host));
  }

  restsOn(host: Host): boolean {
    return (
      this.memberOn(host) !== undefined &&
      !isMajority(this.members, (voter) => this.#isUp(voter) && voter.host !== host)
    );
  }

  memberOn(host: Host): Member | undefined {
    return this.members.find((member) => member.host === host && !member.isWiped);
  }

  healthOf(member: Member, from: Host): Surveyed["health"] {
    if (!member.hasStarted) return "unhealthy";
    if (!this.members.includes(member) || !this.#isUp(member) || !this.#connects(from, member.host))
      return "unreachable";
    return !member.isLearner && this.#hasQuorumAt(member.host) ? "healthy" : "unhealthy";
  }

  /** Whether the apiserver on this host is ready, and answers `client`. */
  serves(host: Host, client = host): boolean {
    const member = this.memberOn(host);
    return (
      member !== undefined && this.healthOf(member, client) === "healthy" && this.#world.now >= host.apiserverStartsAt
    );
  }

  /** The list as `via` has it, and each member's health as `from` finds it. Nothing if `via` does not answer. */
  survey(from: Host, via = from): Surveyed[] | undefined {
    const own = this.memberOn(via);
    if (!own || own.isLearner || !this.#isUp(own) || !this.#connects(from, via)) return undefined;
    const list = this.#hasQuorumAt(via) ? this.members : (this.#views.get(own) ?? this.members);
    return list.map((member) => ({
      id: member.id,
      name: member.hasStarted ? member.host.name : "",
      peerUrl: `https://${member.address}:2380`,
      isLearner: member.isLearner,
      health: this.healthOf(member, from),
    }));
  }

  #commit(members: Member[]): void {
    this.members = members;
    for (const member of members) {
      if (this.#isUp(member) && this.#hasQuorumAt(member.host)) this.#views.set(member, members);
    }
  }

  add(host: Host, isLearner: boolean): Member {
    const { random } = this.#world;
    const id = String(BigInt(`0x${random.hex(16)}`));
    const { address } = host.machine;
    const member = { id, host, address, isLearner, hasStarted: !isLearner, isWiped: false };
    this.#commit([...this.members, member]);
    return member;
  }

  remove(id: string, by: Host): void {
    const world = this.#world;
    const member = this.members.find((each) => each.id === id);
    if (!member) return;
    const { host } = member;
    const rest = this.members.filter((each) => each !== member);
    if (!rest.some((each) => this.#isUp(each) && this.#hasQuorumAt(each.host, rest))) {
      world.violate("no etcd removal breaks quorum", `${by.title} removed the member of ${host.title}.`);
    }
    const isDead = host.destroyed || member.isWiped;
    const isGivenUp =
      host === by ||
      host.retiring ||
      ((host.disowned || world.isMistakable(host)) && this.healthOf(member, by) === "unreachable");
    const isAbandoned = member.isLearner && (host.kubeadmRun !== host.boots || host.disowned || world.restore);
    if (!isDead && !isGivenUp && !isAbandoned) {
      world.violate("a live or stopped member keeps its seat", `${by.title} removed the member of ${host.title}.`);
    }
    if (!isDead && !member.isLearner && world.isMistakable(host)) host.disowned = true;
    world.count(`etcd members removed: ${member.isLearner ? "learner" : isDead ? "dead" : "given up"}`);
    world.log(`${by.title} removes the etcd member of ${host.title}`);
    this.#commit(rest);
  }
}
