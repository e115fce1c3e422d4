import { readFileSync } from "node:fs";
import { join } from "node:path";
import { GATEWAY } from "../lab/index.ts";
import { projectRoot, tools } from "../lab/paths.ts";
import { ROLLCALL_PORT } from "./rollcall.ts";

export const expiredKey = readFileSync(tools("lab/mirrors/expired.asc"), "utf8");
const currentKey = readFileSync(tools("lab/mirrors/current.asc"), "utf8");

/** The example, filled in as its comments say: the three values, more settings, one left out, and a first command. */
function userData({ token, settings, without, firstCommand }) {
  const values = { token, address: "", url: `http://${GATEWAY}:${ROLLCALL_PORT}` };
  const lines = Object.entries(settings).map(([name, value]) => `      ${name}=${value}\n`);
  return readFileSync(join(projectRoot, "examples/cloud-init.yaml"), "utf8")
    .replace(/\$\{(\w+)\}/g, (_, name) => values[name])
    .replace(/^ +(ROLLCALL_\w+)=.*\n/gm, (line, name) => (name === without ? "" : line))
    .replace("runcmd:\n", () => `${lines.join("")}runcmd:\n${firstCommand ? `  - ${firstCommand}\n` : ""}`);
}

export const mirrorSettings = (mirror) => ({
  ROLLCALL_PACKAGE_REPOSITORY: `${mirror}/kubernetes`,
  ROLLCALL_CONTAINERD_MIRROR: `${mirror}/docker`,
});

/** Boots Debian with cloud-init, which does all the rest. `mirror` is where `serveMirrors` can be reached. */
export function bootWithUserData(lab, { text, metaData, mirror, files, ...options }) {
  const identity = { "instance-id": `iid-${options.name}`, "local-hostname": options.name, ...metaData };
  return lab.boot({
    ...options,
    files: {
      "/var/lib/cloud/seed/nocloud/meta-data": JSON.stringify(identity),
      "/var/lib/cloud/seed/nocloud/user-data": text,
      "/etc/apt/keyrings/lab.asc": currentKey,
      "/etc/apt/sources.list": `deb [signed-by=/etc/apt/keyrings/lab.asc] ${mirror}/${options.kind} ./\n`,
      ...files,
    },
  });
}

export function bootCloudImage(lab, { token, without, firstCommand, ...options }) {
  const text = userData({ token, settings: mirrorSettings(options.mirror), without, firstCommand });
  return bootWithUserData(lab, { ...options, text });
}
