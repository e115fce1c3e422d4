import { z } from "zod";
import type { ReservedIp } from "../../endpoints/rules/reserved-ip.ts";
import type { ReservedIps, Traffic } from "../traffic.ts";
import { readPool } from "./pool.ts";
import {
  type AwsCall,
  type AwsCredentials,
  actionsOf,
  anything,
  awsCaller,
  awsErrorCode,
  expectXml,
  xmlSet,
} from "./query.ts";

const TAG_KEY = "rollcall";

const allocationShape = z.object({ publicIp: z.string(), allocationId: z.string() });
const addressShape = allocationShape.extend({
  associationId: z.string().optional(),
  instanceId: z.string().optional(),
  tagSet: xmlSet(z.object({ key: z.string(), value: z.string() })).optional(),
});
const addressesShape = z.object({ addressesSet: xmlSet(addressShape) });

const networkInterface = z.object({
  networkInterfaceId: z.string(),
  attachment: z.object({ deviceIndex: z.string() }),
  association: z.union([z.literal(""), z.object({ publicIp: z.string().optional() })]).optional(),
});
const instanceShape = z.object({
  instanceState: z.object({ name: z.string() }),
  networkInterfaceSet: xmlSet(networkInterface).optional(),
});
const instancesShape = z.object({
  DescribeInstancesResponse: z.object({ reservationSet: xmlSet(z.object({ instancesSet: xmlSet(instanceShape) })) }),
});

function reservedIpOf({ publicIp, allocationId, ...use }: z.infer<typeof addressShape>): ReservedIp {
  const tag = use.tagSet?.find(({ key }) => key === TAG_KEY)?.value ?? "";
  // An address on a NAT gateway or a balancer has an association, and no instance.
  return { address: publicIp, handle: allocationId, tag, machine: use.instanceId || use.associationId || null };
}

function reservedIps(call: AwsCall): ReservedIps {
  const ec2 = actionsOf(call, "ec2");

  /** The primary one first. Nothing, if the instance is gone. */
  async function interfacesOf(machine: string) {
    const reply = await call("ec2", "DescribeInstances", { "InstanceId.1": machine });
    if (awsErrorCode(reply) === "InvalidInstanceID.NotFound") return undefined;
    const instance = expectXml(reply, instancesShape).DescribeInstancesResponse.reservationSet[0]?.instancesSet[0];
    if (!instance || instance.instanceState.name === "terminated") return undefined;
    return (instance.networkInterfaceSet ?? [])
      .toSorted((a, b) => Number(a.attachment.deviceIndex) - Number(b.attachment.deviceIndex))
      .map(({ networkInterfaceId: id, association }) => ({
        id,
        address: association ? association.publicIp : undefined,
      }));
  }

  async function associate({ handle }: ReservedIp, machine: string, takesFromHolder: boolean): Promise<void> {
    const [primary, ...others] = (await interfacesOf(machine)) ?? [];
    // EC2 refuses an instance id once the instance has several interfaces, as it does under the VPC CNI.
    const target = primary && others.length > 0 ? ["NetworkInterfaceId", primary.id] : ["InstanceId", machine];
    const parameters = { AllocationId: handle, AllowReassociation: String(takesFromHolder) };
    await ec2("AssociateAddress", { ...parameters, ...Object.fromEntries([target]) }, anything);
  }

  return {
    uplinks: {
      async read(machine, reserved, named) {
        const nics = await interfacesOf(machine);
        if (!nics) return undefined;
        const nic = nics.find(({ address }) => address === reserved) ?? nics.find(({ id }) => id === named) ?? nics[0];
        const external = nic?.address ? { address: nic.address, name: null, tier: null } : null;
        return { nic: nic?.id ?? null, external, renewal: nics.length > 1 ? "never" : "automatic" };
      },
      // An ephemeral address cannot be asked for.
      restore: async ({ machine }, own) => own && associate(own, machine, false),
    },

    list: async () => (await ec2("DescribeAddresses", {}, addressesShape)).addressesSet.map(reservedIpOf),

    // The call has no idempotency token. Tagging in the same call is what lets the address be found after a lost reply.
    async allocate(tag) {
      const parameters = {
        Domain: "vpc",
        "TagSpecification.1.ResourceType": "elastic-ip",
        "TagSpecification.1.Tag.1.Key": TAG_KEY,
        "TagSpecification.1.Tag.1.Value": tag,
      };
      return { ...reservedIpOf(await ec2("AllocateAddress", parameters, allocationShape)), tag };
    },

    attach: (ip, machine) => associate(ip, machine, true),

    async release({ handle }) {
      const [address] = (await ec2("DescribeAddresses", { "AllocationId.1": handle }, addressesShape)).addressesSet;
      if (address?.associationId) await ec2("DisassociateAddress", { AssociationId: address.associationId }, anything);
      await ec2("ReleaseAddress", { AllocationId: handle }, anything);
    },
  };
}

export const awsTraffic: Traffic<AwsCredentials> = {
  balancer: {
    pattern: /^arn:aws[a-z-]*:elasticloadbalancing:[a-z\d-]+:\d+:targetgroup\/[\w-]+\/\w+$/,
    example: "a target group's ARN",
  },
  providerIdsOf: (machine, { region }) => [
    `aws:///${region}*/${machine}`,
    `aws:////${machine}`,
    `aws:///${machine}`,
    machine,
  ],
  reservedIps: (credentials, location) => reservedIps(awsCaller(credentials, location)),
  readPool: (credentials, location, { balancer }) => readPool(awsCaller(credentials, location), balancer),
};
