import { z } from "zod";
import { chunks } from "../../lib/chunks.ts";
import type { MachineState } from "../../nodes/rules/cloud-record.ts";
import type { Cloud, Location, Provider } from "../cloud.ts";
import { isEmpty, type Page, paged, type Reply, unreadable } from "../http.ts";
import { awsFleet } from "./fleet.ts";
import {
  type AwsCredentials,
  awsCaller,
  awsCredentials,
  awsErrorCode,
  expectXml,
  INSTANCES_PER_PAGE,
  xmlSet,
} from "./query.ts";
import { awsTraffic } from "./traffic.ts";

// EC2 takes 200 filter values at most.
const IDS_PER_CALL = 150;

const instanceShape = z.object({ instanceId: z.string(), instanceState: z.object({ name: z.string() }) });
type Instance = z.infer<typeof instanceShape>;

const address = z.string().optional();
const networkInterface = z
  .object({
    privateIpAddressesSet: xmlSet(z.object({ privateIpAddress: address })).default([]),
    ipv6AddressesSet: xmlSet(z.object({ ipv6Address: address })).default([]),
  })
  .transform(({ privateIpAddressesSet, ipv6AddressesSet }) => [
    ...privateIpAddressesSet.map(({ privateIpAddress }) => privateIpAddress),
    ...ipv6AddressesSet.map(({ ipv6Address }) => ipv6Address),
  ]);
const addressedShape = instanceShape.extend({
  privateIpAddress: address,
  ipAddress: address,
  networkInterfaceSet: xmlSet(networkInterface).default([]),
});

const identityShape = z.object({
  GetCallerIdentityResponse: z.object({ GetCallerIdentityResult: z.object({ Account: z.string().min(1) }) }),
});

/** `shutting-down` is transitional: the machine may still be running its last processes. */
function stateOf({ instanceState: { name } }: Instance): MachineState {
  return name === "running" || name === "stopped" || name === "terminated" ? name : "transitional";
}

function readPage<Item>(reply: Reply, item: z.ZodType<Item>): Page<Item, string> {
  const page = z.object({
    reservationSet: xmlSet(z.object({ instancesSet: xmlSet(item) })),
    nextToken: z.string().optional(),
  });
  const { reservationSet, nextToken } = expectXml(
    reply,
    z.object({ DescribeInstancesResponse: page }),
  ).DescribeInstancesResponse;
  return { items: reservationSet.flatMap(({ instancesSet }) => instancesSet), next: nextToken || undefined };
}

function connect(credentials: AwsCredentials, location: Location): Cloud {
  const call = awsCaller(credentials, location);

  const instances = <Item>(item: z.ZodType<Item>, parameters: Record<string, string>): AsyncGenerator<Item> =>
    paged(async (token: string | undefined) =>
      readPage(await call("ec2", "DescribeInstances", token ? { ...parameters, NextToken: token } : parameters), item),
    );

  return {
    // A filter, because with InstanceId.N one unknown id fails the whole call.
    async list(ids) {
      const states = new Map<string, MachineState>();
      for (const batch of chunks(ids, IDS_PER_CALL)) {
        const values = Object.fromEntries(batch.map((id, index) => [`Filter.1.Value.${index + 1}`, id]));
        for await (const instance of instances(instanceShape, {
          MaxResults: "1000",
          "Filter.1.Name": "instance-id",
          ...values,
        })) {
          states.set(instance.instanceId, stateOf(instance));
        }
      }
      return states;
    },

    async get(id) {
      const reply = await call("ec2", "DescribeInstances", { "InstanceId.1": id });
      if (reply.status === 400 && awsErrorCode(reply) === "InvalidInstanceID.NotFound") return "absent";
      const { items, next } = readPage(reply, instanceShape);
      const instance = items.find(({ instanceId }) => instanceId === id);
      if (instance) return stateOf(instance);
      if (items.length > 0 || next) throw unreadable();
      return "absent";
    },

    async showsAnyMachine() {
      return !(await isEmpty(instances(instanceShape, { MaxResults: "5" })));
    },

    async *listAddressed() {
      for await (const instance of instances(addressedShape, { MaxResults: String(INSTANCES_PER_PAGE) })) {
        const all = [instance.privateIpAddress, instance.ipAddress, ...instance.networkInterfaceSet.flat()];
        yield {
          id: instance.instanceId,
          state: stateOf(instance),
          addresses: [...new Set(all.flatMap((one) => one || []))],
        };
      }
    },

    async identify() {
      const body = expectXml(await call("sts", "GetCallerIdentity"), identityShape);
      return body.GetCallerIdentityResponse.GetCallerIdentityResult.Account;
    },
  };
}

/** `aws:///ZONE/ID`, `aws:////ID`, `aws:///ID` or a bare id. */
const PROVIDER_ID = /^(?:aws:\/\/\/(?:([a-z0-9-]*)\/)?)?(i-[0-9a-f]{1,32})$/;

/** Without a zone, the machine may be in any region. */
function machineId(providerId: string, { region }: Location): string | undefined {
  const [, zone, id] = PROVIDER_ID.exec(providerId) ?? [];
  // Local and Wavelength zones add to the region's name too, as in us-west-2-lax-1a.
  const zoneRegion = /^\D+\d+/.exec(zone ?? "")?.[0];
  return !zone || zoneRegion === region ? id : undefined;
}

export const aws: Provider<AwsCredentials> = {
  credentials: awsCredentials,
  exampleRegion: "us-east-1",
  machineId,
  // While one zone is disrupted, EC2 answers only calls that name instances of the others.
  zoneOf: (providerId) => PROVIDER_ID.exec(providerId)?.[1] || providerId,
  connect,
  traffic: awsTraffic,
  fleet: awsFleet,
};
