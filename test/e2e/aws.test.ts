import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Lab, startMoto } from "./lab/index.ts";
import { awsAccount, ROLLCALL_PORT, startRollcall } from "./support/rollcall.ts";

const textsOf = (xml, name) => [...xml.matchAll(new RegExp(`<${name}>([^<]+)<`, "g"))].map(([, text]) => text);

async function post(path, bearer, body) {
  const init = { method: "POST", headers: { authorization: `Bearer ${bearer}` }, body: JSON.stringify(body) };
  const response = await fetch(`http://127.0.0.1:${ROLLCALL_PORT}${path}`, init);
  expect(response.ok).toBe(true);
  return response.json();
}

// No host is booted: the test heartbeats for each node itself.
describe("AWS, as moto plays it with signatures and policies checked", () => {
  let lab, cluster, moto, group, cp1, cp2, handAdded;
  const alive = new Set();

  async function enrol(name, role) {
    const { instanceId, providerID } = await moto.runInstance();
    const registerRequest = { name, providerID, nonce: randomUUID(), addresses: [`10.0.0.${alive.size + 1}`] };
    const { credential } = await post("/v1/register", await cluster.token(role), registerRequest);
    const node = { instanceId, credential };
    alive.add(node);
    return node;
  }

  /** Reconciles until the state is as expected. The minute's cron may be at work too, so one pass is not counted on. */
  const eventually = (read) =>
    expect.poll(async () => {
      for (const { credential } of alive)
        await post("/v1/heartbeat", credential, { ready: true, apiserverReady: true });
      await cluster.call("POST", "/reconcile");
      return read();
    });
  const addresses = async (field) => textsOf(await moto.ec2("DescribeAddresses"), field);
  const targets = async () => {
    const members = (await moto.elb("DescribeTargetHealth", { TargetGroupArn: group })).split("</member>");
    return new Set(members.filter((member) => !member.includes("draining")).flatMap((member) => textsOf(member, "Id")));
  };
  const saveAccount = (credentials) => cluster.request("PUT", "/providers/aws", awsAccount({ ...moto, credentials }));

  beforeAll(async () => {
    lab = await Lab.open("aws");
    const [rollcall, started] = await Promise.all([startRollcall(lab), startMoto(lab)]);
    moto = started;
    cluster = rollcall.cluster("prod");
    await cluster.put({ policy: { heartbeatSeconds: 1, missedBeats: 10, goneAfterSeconds: 1 } });
    group = await moto.createTargetGroup("api");
  });
  afterAll(() => lab.close());

  it("a wrong secret or an unknown key is refused when it is saved", async () => {
    for (const wrong of [{ secretAccessKey: "wrong" }, { accessKeyId: "AKIAUNKNOWN" }]) {
      const problem = await (await saveAccount({ ...moto.credentials, ...wrong })).json();
      expect(problem).toMatchObject({
        code: "credentials_refused",
        detail: expect.stringMatching(/HTTP 40[13]/),
      });
    }
    expect((await cluster.call("GET", "/providers")).items).toEqual([]);
  });

  it("the least permissions for the check see machines, and may not steer traffic", async () => {
    expect((await saveAccount(moto.credentials)).status).toBe(200);
    cp1 = await enrol("cp1", "control-plane");
    cp2 = await enrol("cp2", "control-plane");
    await eventually(cluster.nodes).toMatchObject([{ cloudState: "running" }, { cloudState: "running" }]);
    const refusal = await cluster.request("PUT", "/reserved-ip", { provider: "aws", address: "auto" });
    expect(await refusal.json()).toMatchObject({ code: "credentials_refused" });
  });

  it("a bound token lets in an instance at its own address, and at no other", async () => {
    const { instanceId, providerID } = await moto.runInstance();
    const [address] = textsOf(await moto.ec2("DescribeInstances", { "InstanceId.1": instanceId }), "privateIpAddress");
    const token = await cluster.token("worker", { provider: "aws" });
    const application = { name: "bound", providerID, nonce: randomUUID() };

    await expect(post("/v1/register", token, { ...application, addresses: ["192.0.2.1"] })).rejects.toThrow();
    await post("/v1/register", token, { ...application, addresses: [address] });

    await cluster.call("DELETE", "/nodes/bound?force=true");
  });

  it("an Elastic IP is allocated with its tag and attached, and the target group is filled", async () => {
    expect((await saveAccount(moto.trafficCredentials)).status).toBe(200);
    handAdded = (await moto.runInstance()).instanceId;
    await moto.elb("RegisterTargets", {
      TargetGroupArn: group,
      "Targets.member.1.Id": handAdded,
      "Targets.member.1.Port": "6443",
    });
    await cluster.call("PUT", "/reserved-ip", { provider: "aws", address: "auto" });
    await cluster.call("PUT", "/pools/api", { provider: "aws", balancer: group, role: "control-plane" });

    await eventually(targets).toEqual(new Set([handAdded, cp1.instanceId, cp2.instanceId]));
    await eventually(() => addresses("instanceId")).toEqual([cp1.instanceId]);
    const [address] = await addresses("publicIp");
    await eventually(() => cluster.call("GET", "/reserved-ip")).toEqual({
      provider: "aws",
      address,
      node: "cp1",
      lastError: null,
    });
    expect(await addresses("value")).toEqual([expect.stringMatching(/^rollcall-prod-/)]);
  });

  it("a stopped holder keeps its record, and loses the address and its place in the group", async () => {
    alive.delete(cp1);
    await moto.stopInstance(cp1.instanceId);
    await eventually(cluster.statuses).toEqual({ cp1: "Stopped", cp2: "Ready" });
    await eventually(() => addresses("instanceId")).toEqual([cp2.instanceId]);
    await eventually(targets).toEqual(new Set([handAdded, cp2.instanceId]));
  });

  it("a terminated machine's node is removed", async () => {
    await moto.terminateInstance(cp1.instanceId);
    await eventually(cluster.statuses).toEqual({ cp2: "Ready" });
  });

  it("the one address is released on request, and nothing has failed on the way", async () => {
    expect(await cluster.events("ReservedIPAllocated")).toHaveLength(1);
    await cluster.call("DELETE", "/reserved-ip?release=true");
    expect(await addresses("publicIp")).toEqual([]);
    expect((await cluster.events()).filter(({ reason }) => /Failed|Unavailable/.test(reason))).toEqual([]);
  });
});
