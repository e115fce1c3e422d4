import { readFileSync } from "node:fs";
import { expect } from "vitest";
import { eventually } from "../lab/index.ts";

const PKI = "/etc/kubernetes/pki/etcd";
export const ETCD_CURL = `curl -sS --cacert ${PKI}/ca.crt --cert ${PKI}/healthcheck-client.crt --key ${PKI}/healthcheck-client.key`;

/** The `header` of a member's status: its cluster's id, and the revision. */
export async function etcdHeader(host) {
  const { header } = JSON.parse(
    await host.run(`${ETCD_CURL} --data '{}' https://127.0.0.1:2379/v3/maintenance/status`),
  );
  return { clusterId: header.cluster_id, revision: Number(header.revision) };
}

/** The commands of the manual's first `sh` block after that heading. */
export function commandsOfManual(page, heading) {
  const text = readFileSync(page, "utf8");
  const [, commands] = /```sh\n([\s\S]*?)```/.exec(text.slice(text.indexOf(`## ${heading}\n`))) ?? [];
  expect(commands, `${page} has commands under '${heading}'`).toBeDefined();
  return commands;
}

/** Machines on EC2, as moto plays it. Each change is made to the host and to the cloud's record of it. */
export function ec2Fleet(moto, cluster) {
  const hosts = {};
  const instances = {};
  const each = (names, change) => Promise.all(names.flatMap((name) => change(hosts[name], instances[name].instanceId)));
  const fleet = {
    hosts,
    instances,
    async boot(name, octet) {
      instances[name] = await moto.runInstance();
      hosts[name] = await cluster.boot(name, octet, { instance: instances[name] });
    },
    bootAll: (octets) => Promise.all(Object.entries(octets).map(([name, octet]) => fleet.boot(name, octet))),
    destroy: (...names) => each(names, (host, id) => [host.terminate(), moto.terminateInstance(id)]),
    stop: (...names) => each(names, (host, id) => [host.powerOff(), moto.stopInstance(id)]),
    start: (...names) => each(names, (host, id) => [host.powerOn(), moto.startInstance(id)]),
    connect: (...names) => Promise.all(names.map((name) => cluster.connect(hosts[name]))),

    /** Runs the reconcilers meanwhile, as the crons would each minute. */
    until: (what, check) =>
      eventually(
        async () => {
          await cluster.call("POST", "/reconcile");
          return check();
        },
        { what, timeout: 400_000, interval: 2000 },
      ),
  };
  return fleet;
}
