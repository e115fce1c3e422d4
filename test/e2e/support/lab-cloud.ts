import { serveCloud } from "../../support/cloud-server.ts";
import { eventually } from "../lab/index.ts";
import { bootWithUserData } from "./cloud-image.ts";

/** Hetzner's stand-in, which boots a lab machine with a new address for each create call, and ends it on a delete. */
export async function labCloud(lab, admin, mirror) {
  const cloud = await serveCloud("hetzner", (close) => lab.onClose(close));
  const boots = new Map();

  /** Plays the CNI, once Rollcall has given the machine's node a block. */
  async function connect(host) {
    const readBlock = async () => host.terminated || (await admin.node(host.name)).podCIDRs[0];
    const podCIDR = await eventually(readBlock, { what: `${host.name} to register`, timeout: 400_000, interval: 1000 });
    if (!host.terminated) await host.installCni(podCIDR);
  }

  cloud.onCreate = (id, { name, userData }) => {
    const metaData = { "instance-id": String(id), "cloud-name": "hetzner" };
    const boot = bootWithUserData(lab, {
      name,
      octet: 11 + boots.size,
      kind: "debian12",
      text: userData,
      metaData,
      mirror,
    });
    boots.set(id, boot);
    void boot.then(connect);
  };
  cloud.onDelete = async (id) => (await boots.get(id)).terminate();
  return Object.assign(cloud, { hostOf: (id) => boots.get(id) });
}
