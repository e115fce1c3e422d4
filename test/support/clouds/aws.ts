import { AwsV4Signer } from "aws4fetch";
import { slice, standIn } from "./stand-in.ts";

const SECRET = "aws-secret-key";
const GROUP = "arn:aws:elasticloadbalancing:us-east-1:111:targetgroup/web/73e2d6bc24d8a067";

const xml = (body, init) => new Response(`<?xml version="1.0" encoding="UTF-8"?>${body}`, init);
const tags = (fields) =>
  Object.entries(fields)
    .map(([name, value]) => (value == null ? "" : `<${name}>${value}</${name}>`))
    .join("");
const items = (list, name = "item") => list.map((fields) => tags({ [name]: tags(fields) })).join("");
const valuesOf = (form, pattern) => [...form].filter(([key]) => pattern.test(key)).map(([, value]) => value);
const failure = (status, code = "InternalError", headers = {}, Message = undefined) =>
  xml(`<Response><Errors><Error>${tags({ Code: code, Message })}</Error></Errors></Response>`, { status, headers });

async function isSigned({ url, headers, text }) {
  const authorization = headers.get("authorization") ?? "";
  const [, accessKeyId = "none", region, service] = /Credential=(\w+)\/\d+\/([\w-]+)\/(\w+)/.exec(authorization) ?? [];
  const signer = new AwsV4Signer({
    ...{ accessKeyId, secretAccessKey: SECRET, region, service, datetime: headers.get("x-amz-date") },
    ...{ method: "POST", url: url.href, headers: { "content-type": headers.get("content-type") }, body: text },
  });
  return (await signer.authHeader()) === authorization;
}

function instanceActions(cloud, form, isStranger) {
  const nicsOf = (id) =>
    Array.from({ length: cloud.interfaces }, (_, index) => ({
      networkInterfaceId: `eni-${index}-${id}`,
      attachment: tags({ deviceIndex: index }),
      association: index === 0 && cloud.externalAddress(id) ? tags({ publicIp: cloud.externalAddress(id) }) : null,
    })).reverse();
  const describe = (instanceId) => {
    const order = cloud.created.get(instanceId);
    return {
      ...{ instanceId, instanceState: tags({ name: cloud.machines.get(instanceId) }), clientToken: order?.name },
      privateIpAddress: cloud.addresses.get(instanceId),
      placement: tags({ availabilityZone: cloud.zoneOf(instanceId) }),
      stateReason: order?.stateReason && tags({ message: order.stateReason }),
      tagSet: items(Object.entries(order?.tags ?? {}).map(([key, value]) => ({ key, value }))),
      networkInterfaceSet: items(nicsOf(instanceId)),
    };
  };
  return {
    RunInstances() {
      const [name, zone] = [form.get("ClientToken"), form.get("Placement.AvailabilityZone") ?? undefined];
      const values = valuesOf(form, /^TagSpecification\.1\.Tag\.\d+\.Value$/);
      const given = valuesOf(form, /^TagSpecification\.1\.Tag\.\d+\.Key$/).map((key, index) => [key, values[index]]);
      const userData = new TextDecoder().decode(Uint8Array.from(atob(form.get("UserData")), (c) => c.charCodeAt(0)));
      const order = { name, zone, userData, tags: Object.fromEntries(given), request: Object.fromEntries(form) };
      const id = [...cloud.created].find(([, earlier]) => earlier.name === name)?.[0] ?? cloud.create(order);
      if (zone) cloud.zones.set(id, zone);
      return { instancesSet: items([describe(id)]) };
    },
    async TerminateInstances() {
      const instanceId = form.get("InstanceId.1");
      if (!cloud.machines.has(instanceId)) return failure(400, "InvalidInstanceID.NotFound");
      await cloud.destroy(instanceId);
      return { instancesSet: items([{ instanceId }]) };
    },
    GetCallerIdentity: () => ({ GetCallerIdentityResult: tags({ Account: isStranger ? "222" : "111" }) }),
    DescribeInstances() {
      const instances = isStranger ? new Map() : cloud.machines;
      const wanted = new Set(valuesOf(form, /^Filter\.1\.Value\.|^InstanceId\./));
      const byId = form.get("InstanceId.1");
      if (cloud.downZone && (!byId || cloud.zoneOf(byId) === cloud.downZone)) return failure(503, "Unavailable");
      if (byId && !instances.has(byId)) return failure(400, "InvalidInstanceID.NotFound");
      const [, tag] = /^tag:(.*)/.exec(form.get("Filter.1.Name")) ?? [];
      const isWanted = (id) => wanted.size === 0 || wanted.has(tag ? cloud.created.get(id)?.tags[tag] : id);
      const matches = [...instances.keys()].filter((id) => isWanted(id) && (byId || !cloud.unlisted.has(id)));
      const page = slice(matches, form.get("NextToken"), Math.min(Number(form.get("MaxResults") ?? 100), 100));
      const reservations = page.items.map((id) => ({ instancesSet: items([describe(id)]) }));
      return { reservationSet: items(reservations), nextToken: page.next };
    },
  };
}

function addressActions(cloud, form) {
  const named = form.get("AllocationId") ?? form.get("AllocationId.1") ?? form.get("AssociationId");
  const ip = cloud.ips.find(({ id }) => named?.endsWith(`-${id}`));
  const describe = ({ id, address, tag, machine }) => ({
    ...{ publicIp: address, allocationId: `eipalloc-${id}`, tagSet: items([{ key: "rollcall", value: tag }]) },
    ...(machine && { instanceId: machine, associationId: `eipassoc-${id}` }),
  });
  const vacate = (held) => {
    if (held.machine && cloud.interfaces > 1) cloud.cutOff.add(held.machine);
    held.machine = null;
  };
  return {
    DescribeAddresses: () => ({ addressesSet: items((ip ? [ip] : cloud.ips).map(describe)) }),
    AllocateAddress() {
      const { id, address } = cloud.reserve({ tag: form.get("TagSpecification.1.Tag.1.Value") });
      return { publicIp: address, allocationId: `eipalloc-${id}` };
    },
    AssociateAddress() {
      if (form.has("InstanceId") && cloud.interfaces > 1) return failure(400, "InvalidInstanceID");
      if (ip.machine && form.get("AllowReassociation") !== "true") return failure(400, "Resource.AlreadyAssociated");
      const machine = form.get("InstanceId") ?? form.get("NetworkInterfaceId").replace("eni-0-", "");
      vacate(ip);
      for (const other of cloud.ips) if (other.machine === machine) other.machine = null;
      cloud.cutOff.delete(machine);
      ip.machine = machine;
      return { return: true };
    },
    DisassociateAddress() {
      vacate(ip);
      return { return: true };
    },
    ReleaseAddress: () =>
      ip.machine ? failure(400, "InvalidIPAddress.InUse") : (cloud.release(ip) ?? { return: true }),
  };
}

function balancerActions(cloud, form) {
  const ids = valuesOf(form, /^Targets\.member\.\d+\.Id$/);
  const zoneOf = (id) => (cloud.outsideVpc.has(id) ? "all" : null);
  const hasZones = ids.every((id, index) => form.get(`Targets.member.${index + 1}.AvailabilityZone`) === zoneOf(id));
  const inZones = (action) => () => (hasZones ? action() : failure(400, "ValidationError"));
  const health = ([Id, Port, State]) => ({
    Target: tags({ Id, Port, AvailabilityZone: zoneOf(Id) }),
    TargetHealth: tags({ State }),
  });
  return {
    DescribeTargetGroups() {
      if (form.get("TargetGroupArns.member.1") !== GROUP) return failure(400, "TargetGroupNotFound");
      const TargetGroups = items([{ TargetType: cloud.targetType, Protocol: cloud.protocol, Port: 80 }], "member");
      return { DescribeTargetGroupsResult: tags({ TargetGroups }) };
    },
    DescribeTargetHealth() {
      const all = [...[...cloud.pool.targets].map((id) => [id, 80, "healthy"]), ...cloud.otherTargets];
      return { DescribeTargetHealthResult: tags({ TargetHealthDescriptions: items(all.map(health), "member") }) };
    },
    RegisterTargets: inZones(() => (cloud.admit(ids) ? { RegisterTargetsResult: "" } : failure(400, "InvalidTarget"))),
    DeregisterTargets: inZones(() => cloud.evict(ids) ?? { DeregisterTargetsResult: "" }),
  };
}

/** EC2, STS and Elastic Load Balancing. Keys that start with OTHER are another account's. */
export const aws = (origin) =>
  standIn(origin, (cloud) => ({
    states: {
      running: ["running"],
      stopped: ["stopped"],
      terminated: ["terminated"],
      transitional: ["pending", "stopping", "shutting-down"],
    },
    template: { ImageId: "ami-12345678", InstanceType: "t3.medium" },
    userDataField: "UserData",
    interfaces: 1,
    targetType: "instance",
    protocol: "TCP",
    outsideVpc: new Set(),
    /** Rows of id, port and state, beside the healthy targets on the group's own port. */
    otherTargets: [],
    balancer: GROUP,
    failure,
    id: (n) => `i-${n}`,
    zoneOf: (id) => cloud.zones.get(id) ?? "us-east-1a",
    otherZone: "us-east-1b",
    providerIDOf: (id) => `aws:///${cloud.zoneOf(id)}/${id}`,
    account: (who) => ({
      ...{ type: "aws", region: "us-east-1", endpoint: origin },
      credentials: {
        accessKeyId: who === "stranger" ? "OTHER" : "AKIA1",
        secretAccessKey: who === "forged" ? "forged-secret" : SECRET,
      },
    }),
    async answer(call) {
      if (!(await isSigned(call))) return failure(401, "AuthFailure");
      const { form, headers } = call;
      const isStranger = /Credential=OTHER/.test(headers.get("authorization"));
      const actions = {
        ...instanceActions(cloud, form, isStranger),
        ...addressActions(cloud, form),
        ...balancerActions(cloud, form),
      };
      const result = await actions[form.get("Action")]();
      return result instanceof Response ? result : xml(tags({ [`${form.get("Action")}Response`]: tags(result) }));
    },
  }));
