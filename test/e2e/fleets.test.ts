import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { serveCloud } from "../support/cloud-server.ts";
import { Lab, startMoto } from "./lab/index.ts";
import { awsAccount, startRollcall } from "./support/rollcall.ts";

// No host is booted: these show that the calls which create and delete machines are the vendors' own.

const textsOf = (xml, name) => [...xml.matchAll(new RegExp(`<${name}>([^<]+)<`, "g"))].map(([, text]) => text);

let lab, rollcall;

async function poolIn(name, account, pool) {
  const cluster = rollcall.cluster(name);
  await cluster.put({ policy: { goneAfterSeconds: 1 } });
  await cluster.call("PUT", "/providers/cloud", account);
  await cluster.call("PUT", "/machine-pools/web", { provider: "cloud", role: "worker", count: 1, ...pool });
  const read = async () => {
    await cluster.call("POST", "/reconcile");
    return cluster.call("GET", "/machine-pools/web");
  };
  return { cluster, eventually: () => expect.poll(read) };
}

beforeAll(async () => {
  lab = await Lab.open("fleets");
  rollcall = await startRollcall(lab);
});
afterAll(() => lab.close());

describe("Hetzner's stand-in, and the real hcloud client", () => {
  const TOKEN_LENGTH = 64;
  let cloud;
  const hcloud = (args) =>
    lab.run(`hcloud --poll-interval 10ms ${args}`, {
      env: {
        HCLOUD_ENDPOINT: `${cloud.origin}/v1`,
        HCLOUD_TOKEN: "project-token".padStart(TOKEN_LENGTH, "x"),
        HOME: lab.directory,
      },
    });
  const lastChange = () => {
    const { method, url, body } = cloud.changes().at(-1);
    return { method, path: url.pathname.replace(/\d{4}$/, "ID"), body };
  };

  beforeAll(async () => {
    cloud = await serveCloud("hetzner", (close) => lab.onClose(close));
  });

  it("agree on how a server is created, found by its label, and deleted", async () => {
    const { cluster, eventually } = await poolIn("hetzner", cloud.account(), {
      template: cloud.template,
      zones: ["fsn1"],
    });
    await eventually().toMatchObject({ machines: [{ state: "Booting" }] });
    const ours = lastChange();
    const { name, labels, user_data: userData } = ours.body;
    const label = `rollcall-cluster=${labels["rollcall-cluster"]}`;
    const file = join(lab.directory, "user-data");
    writeFileSync(file, userData);
    const flags = Object.entries(labels).map(([key, value]) => `--label ${key}=${value}`);
    const create = `server create --name ${name} --type cx23 --image debian-12 --location fsn1 ${flags.join(" ")} --user-data-from-file ${file}`;

    expect(await hcloud(`server list --selector ${label} -o noheader -o columns=id,name,status`)).toMatch(
      new RegExp(`^1001 +${name} +running`),
    );
    expect(await hcloud("server list --selector rollcall-cluster=other -o noheader")).toBe("");
    await expect(hcloud(create)).rejects.toThrow(/uniqueness_error/);

    await cluster.call("PUT", "/machine-pools/web", { count: 0 });
    await eventually().toMatchObject({ machines: [] });
    const ourDeletion = lastChange();
    await expect(hcloud("server describe 1001")).rejects.toThrow(/not found/);

    expect(await hcloud(create)).toContain("Server 1002 created");
    const { server_type, image, ...sameFields } = ours.body;
    expect(lastChange()).toMatchObject({
      ...ours,
      body: { ...sameFields, server_type: expect.anything(), image: expect.anything() },
    });
    await hcloud("server delete 1002");
    expect(lastChange()).toEqual(ourDeletion);
  });
});

describe("AWS, as moto plays it with signatures and policies checked", () => {
  let moto;
  const template = {
    ...{ ImageId: "ami-12345678", InstanceType: "t3.medium", UserData: "packages: [htop]" },
    BlockDeviceMappings: [{ DeviceName: "/dev/sda1", Ebs: { VolumeSize: 41, DeleteOnTermination: true } }],
    TagSpecifications: [{ ResourceType: "instance", Tags: [{ Key: "team", Value: "a & b" }] }],
  };

  beforeAll(async () => {
    moto = await startMoto(lab);
  });

  it("an account that may only check machines creates none, and the pool says so", async () => {
    const { eventually } = await poolIn("reader", awsAccount(moto), { template });

    await eventually().toMatchObject({
      machines: [],
      halted: expect.stringMatching(/was not created: HTTP 403/),
    });
  });

  it("instances get the template, their zones, tags and user-data, and are terminated by id", async () => {
    const bystander = await moto.runInstance();
    const zones = ["us-east-1a", "us-east-1b"];
    const account = awsAccount({ ...moto, credentials: moto.fleetCredentials });
    const { cluster, eventually } = await poolIn("aws", account, { template, zones, count: 2 });

    await eventually().toMatchObject({ machines: Array(2).fill({ state: "Booting" }), strays: [] });
    const { machines } = await cluster.call("GET", "/machine-pools/web");
    expect(machines.map(({ providerID }) => providerID.split("/")[3]).sort()).toEqual(zones);
    const id = machines[0].providerID.split("/").at(-1);
    const described = await moto.ec2("DescribeInstances", { "InstanceId.1": id });
    expect(textsOf(described, "instanceType")).toEqual(["t3.medium"]);
    expect(textsOf(described, "value")).toEqual(expect.arrayContaining(["a &amp; b", "web", machines[0].name]));
    expect(textsOf(await moto.ec2("DescribeVolumes"), "size").filter((size) => size === "41")).toHaveLength(2);
    const [userData] = textsOf(
      await moto.ec2("DescribeInstanceAttribute", { InstanceId: id, Attribute: "userData" }),
      "value",
    );
    expect(atob(userData)).toMatch(/^#cloud-config\npackages.*ROLLCALL_TOKEN=rct_/s);

    await cluster.call("PUT", "/machine-pools/web", { count: 0 });
    await eventually().toMatchObject({ machines: [] });
    const running = await moto.ec2("DescribeInstances", {
      "Filter.1.Name": "instance-state-name",
      "Filter.1.Value.1": "running",
    });
    expect(textsOf(running, "instanceId")).toEqual([bystander.instanceId]);
  });
});
