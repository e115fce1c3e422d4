import { type Command, Option } from "commander";
import { cniNames } from "../../src/clusters/rules/cni.ts";
import { roles } from "../../src/lib/names.ts";
import { UsageError } from "../errors.ts";
import { type Fields, overlay, readCredentials } from "../input.ts";
import { withContents } from "../kubeadm/contents.ts";
import { clusterSettingsOf, type FileSettings } from "../kubeadm/files.ts";
import { keepKubeadm } from "../kubeadm/merge.ts";
import { commaList, duration, durationOrZero, once, orCleared, timeWindow, wholeNumber } from "../options.ts";
import type { Io } from "../output/terminal.ts";
import { backupPolicyForm, protectionAdvice } from "./backups.ts";
import { type Kind, kinds } from "./kinds.ts";
import { machinePoolForm } from "./machine-pools.ts";

interface Source {
  filename: string | undefined;
  io: Io;
}

/** How the flags of `create`, `set` and `apply` become the body that saves a kind. */
export interface Form {
  kind: Kind;
  examples: string[];
  addFlags(command: Command): void;
  /** For a kind whose file may be more than one object of the API's fields. */
  fromFile?(documents: Fields[], before: Fields | undefined, verb: string, source: Source): Promise<FileSettings>;
  /** What the flags say. `base` is the saved thing, with the file's fields over it. */
  fromFlags(command: Command, base: Fields, io: Io): Fields | Promise<Fields>;
  /** Fields that the route would refuse to go without, or clear. Unless given, they are sent as they were. */
  carried: string[];
  /** Fields that `get -o yaml` prints and the route does not take, so that its output can be edited and sent back. */
  readOnly: string[];
  /** What is saved, and has yet to take effect. */
  pending?(saved: Fields): string | undefined;
  /** What the maker of a new one should know. */
  advice?(saved: Fields): string[];
  /** What a new one still lacks, if anything. */
  missing?(saved: Fields): string | undefined;
}

const CREDENTIALS_HELP = "a JSON or YAML file, or one that holds only a token; - for stdin";

const RENEWAL: Record<string, boolean | null> = { true: true, false: false, default: null };

function cniFields({ cni, cniUrl: url, cniSha256: sha256 }: Fields): Fields {
  if (sha256 !== undefined && !url) throw new UsageError("--cni-sha256 needs --cni-url.");
  return { cni: cni === "none" ? null : cni, cniSource: url === "" ? null : url && { url, sha256 } };
}

export const clusterForm: Form = {
  kind: kinds.cluster,
  examples: ["cluster prod --bootstrap kubeadm --pod-cidr 10.244.0.0/16", "cluster prod -f cluster.yaml"],
  addFlags: (command) =>
    command
      .addOption(new Option("--bootstrap <mode>", "whether agents run kubeadm").choices(["none", "kubeadm"]))
      .option("--kubernetes-version <version>", "what `kubeadm init` installs")
      .option("--pod-cidr <ranges>", "every range that nodes get their blocks from", commaList)
      .addOption(
        new Option("--cni <name>", "the pod network, from its maker's manifest").choices([...cniNames, "none"]),
      )
      .option("--cni-url <url>", "a mirror or another version of that manifest; empty for the pinned one")
      .option("--cni-sha256 <digest>", "its digest, unless it is the pinned file")
      .option("--service-cidr <ranges>", "every service range", commaList)
      .option("--node-address-cidr <ranges>", "the networks that nodes take their own address from", commaList)
      .option("--node-mask-ipv4 <bits>", "the size of a node's block", wholeNumber(1, 32))
      .option("--node-mask-ipv6 <bits>", "the same for IPv6", wholeNumber(1, 128))
      .option("--control-plane-endpoint <host:port>", "a load balancer of your own, for kubeadm")
      .addOption(
        new Option("--renew-certificates <when>", "unasked; by default only if Rollcall built the cluster").choices(
          Object.keys(RENEWAL),
        ),
      )
      .option(
        "--maintenance-window <window>",
        "when to reboot nodes unasked, such as 'Sat,Sun 02:00-05:00 UTC'; empty for never",
        timeWindow,
      )
      .option(
        "--automatic-recovery",
        "restore the control plane unasked, once the cloud shows its quorum gone for good",
      )
      .option("--no-automatic-recovery", "wait for `rollcall restore`, which is the default")
      .option("--max-backup-age <duration>", "the oldest backup that automatic recovery uses", duration)
      .option("--heartbeat <duration>", "how often nodes call", duration)
      .option(
        "--long-heartbeat <duration>",
        "how often a worker calls while its Lease is fresh; 0 turns that off",
        durationOrZero,
      )
      .option("--missed-beats <count>", "how many make a node silent", wholeNumber(1))
      .option("--gone-after <duration>", "the gap between two lookups that confirm an absence", duration)
      .option("--cidr-cooldown <duration>", "how long a freed block rests", duration),
  async fromFile(documents, before, verb, { filename, io }) {
    const { fields, warnings } = clusterSettingsOf(documents, before);
    const whole = await withContents(fields, filename, io);
    return { fields: keepKubeadm(whole, before, verb === "set" ? "everything" : "version"), warnings };
  },
  fromFlags(command, base) {
    const flags = command.opts();
    const { kubernetesVersion } = flags;
    return {
      bootstrap: flags.bootstrap,
      podCIDRs: flags.podCidr,
      ...cniFields(flags),
      serviceCIDRs: flags.serviceCidr,
      nodeAddressCIDRs: flags.nodeAddressCidr,
      nodeMask: { ipv4: flags.nodeMaskIpv4, ipv6: flags.nodeMaskIpv6 },
      controlPlaneEndpoint: orCleared(flags.controlPlaneEndpoint),
      renewCertificates: RENEWAL[flags.renewCertificates],
      maintenanceWindow: flags.maintenanceWindow === "" ? null : flags.maintenanceWindow,
      recovery: { automatic: flags.automaticRecovery, maxBackupAgeSeconds: flags.maxBackupAge },
      // The server replaces `kubeadm` as a whole.
      kubeadm: kubernetesVersion && overlay(Object(base.kubeadm), { clusterConfiguration: { kubernetesVersion } }),
      policy: {
        heartbeatSeconds: flags.heartbeat,
        longHeartbeatSeconds: flags.longHeartbeat,
        missedBeats: flags.missedBeats,
        goneAfterSeconds: flags.goneAfter,
        cidrCooldownSeconds: flags.cidrCooldown,
      },
    };
  },
  pending: ({ name, pendingChanges }) =>
    Array.isArray(pendingChanges) && pendingChanges.length > 0
      ? `${pendingChanges.length} change(s) are pending. To see them: rollcall diff -c ${name}. To apply them: rollcall rollout start configuration -c ${name}`
      : undefined,
  missing: ({ name, bootstrap, cni }) =>
    bootstrap === "kubeadm" && cni === null
      ? "The cluster has no pod network, so Kubernetes will call its nodes NotReady. " +
        `Before init, run \`rollcall set cluster ${name} --cni flannel\` (or calico), or save your own with \`rollcall create manifest\`.`
      : undefined,
  advice: protectionAdvice,
  carried: [],
  readOnly: [
    "name",
    "createdAt",
    "primaryFamily",
    "disrupted",
    "backups",
    "controlPlane",
    "pendingChanges",
    "podCIDRCapacity",
    "podCIDRsCountedAt",
    "reconcilers",
    "warnings",
  ],
};

const provider: Form = {
  kind: kinds.provider,
  examples: ["provider aws --type aws --region eu-west-1 --credentials key.json"],
  addFlags: (command) =>
    command
      .option("--type <cloud>", "aws, gce, azure, hetzner, digitalocean or openstack")
      .option("--credentials <file>", CREDENTIALS_HELP, once)
      .option("--region <region>", "for AWS and OpenStack")
      .option("--endpoint <url>", "in place of the API's base URL"),
  async fromFlags(command, _base, io) {
    const { type, credentials, region, endpoint } = command.opts();
    const given = await readCredentials(credentials, io);
    return { type, credentials: given, region: orCleared(region), endpoint: orCleared(endpoint) };
  },
  carried: ["type"],
  readOnly: ["name", "updatedAt", "lastFullSurveyAt", "lastError"],
};

const reservedIp: Form = {
  kind: kinds.reservedIp,
  examples: ["reserved-ip --provider aws --address auto"],
  addFlags: (command) =>
    command
      .option("--provider <name>", "the cloud account")
      .option("--address <address>", "one that the account has, or `auto` to allocate one"),
  fromFlags(command) {
    const { provider, address } = command.opts();
    return { provider, address };
  },
  carried: ["provider", "address"],
  readOnly: ["node", "lastError"],
};

const pool: Form = {
  kind: kinds.pool,
  examples: ["pool web --provider hetzner --balancer 4711 --role worker -l 'tier in (web,edge)'"],
  addFlags: (command) =>
    command
      .option("--provider <name>", "the cloud account")
      .option("--balancer <id>", "the load balancer, target group or target pool")
      .option("--role <role>", `only nodes with this role: ${roles.join(" or ")}`)
      .option("-l, --selector <selector>", "only nodes with these labels", once)
      .option("--private-network", "on Hetzner, reach the nodes over the balancer's network")
      .option("--no-private-network", "reach them at their public addresses"),
  fromFlags(command) {
    const { provider, balancer, role, selector, privateNetwork } = command.opts();
    return { provider, balancer, role: orCleared(role), selector: orCleared(selector), privateNetwork };
  },
  carried: ["provider", "balancer", "role", "selector", "privateNetwork"],
  readOnly: ["name", "targets", "failing", "lastError"],
};

const dns: Form = {
  kind: kinds.dns,
  examples: ["dns --name api.example.com --zone-id ZONE --credentials token.txt"],
  addFlags: (command) =>
    command
      .option("--name <name>", "the DNS name")
      .option("--zone-id <id>", "its zone at Cloudflare")
      .option("--credentials <file>", CREDENTIALS_HELP, once)
      .option("--endpoint <url>", "in place of the API's base URL"),
  async fromFlags(command, _base, io) {
    const { name, zoneId, credentials, endpoint } = command.opts();
    return { name, zoneID: zoneId, credentials: await readCredentials(credentials, io), endpoint: orCleared(endpoint) };
  },
  carried: ["name", "zoneID"],
  readOnly: ["addresses", "lastError"],
};

const webhook: Form = {
  kind: kinds.webhook,
  examples: ["webhook slack --to https://hooks.slack.com/services/..."],
  addFlags: (command) =>
    command
      .option("--to <url>", "the receiver; to keep it or a `secret` off the command line, use -f")
      .option("--reason <reasons>", "what to send; empty for the default", commaList)
      .option("--new-secret", "make another signing secret"),
  fromFlags(command) {
    const { to, reason, newSecret } = command.opts();
    return { url: to, reasons: reason?.length === 0 ? null : reason, secret: newSecret ? null : undefined };
  },
  carried: [],
  readOnly: ["name", "host", "lastDeliveredAt", "failures", "lastError"],
};

export const forms = [clusterForm, provider, machinePoolForm, reservedIp, pool, dns, webhook, backupPolicyForm];
