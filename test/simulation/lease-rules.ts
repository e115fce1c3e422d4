import { edit, type Rule } from "./rule.ts";

const setup = { hasDoorbells: true, agents: "current" } as const;

export const leaseRules: Rule[] = [
  {
    name: "Only an agent that checks its Lease is told the long interval",
    edits: [edit("nodes/store/heartbeats", "change.leaseFresh === true", "true")],
    setup: { ...setup, agents: "release 1" },
  },
  {
    name: "A stale Lease shortens the long interval",
    edits: [edit("kubeadm/rules/node-leases", "!lease?.stale", "true")],
    setup,
    faults: ["a worker dies"],
  },
  {
    name: "A Lease lapses only while another is renewed",
    edits: [edit("kubeadm/rules/node-leases", "!takesRenewals", "false")],
    setup,
    faults: ["the apiservers take no renewals"],
  },
  {
    name: "A node whose Lease has lapsed still has its grace",
    edits: [edit("nodes/rules/long-interval", "graceMs(policy.heartbeatSeconds, policy)", "0")],
    setup,
    faults: ["a worker dies"],
  },
];
