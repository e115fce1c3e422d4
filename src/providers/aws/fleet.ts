import { z } from "zod";
import { decodeText } from "../../lib/documents/index.ts";
import { fromBase64, toBase64 } from "../../lib/secrets/bytes.ts";
import { type Fleet, setByRollcall, withWords } from "../fleet.ts";
import { collect, paged, type Reply } from "../http.ts";
import { stateBy } from "../listed-cloud.ts";
import { type CloudMachine, cloudWords, type MachineOrder, TAGS } from "../rules/fleet.ts";
import { type AwsCredentials, anything, awsCaller, awsError, expectXml, INSTANCES_PER_PAGE, xmlSet } from "./query.ts";

/** The lists that the Query protocol names otherwise than the SDKs and the command line do. */
const WIRE_NAMES = new Map([
  ...["BlockDeviceMapping", "SecurityGroupId", "SecurityGroup", "ElasticInferenceAccelerator", "TagSpecification"]
    .concat("LicenseSpecification", "SecondaryInterface", "NetworkInterface")
    .map((name) => [`${name}s`, name] as const),
  ["Ipv6Addresses", "Ipv6Address"],
  ["TagSpecification.Tags", "Tag"],
  ["SecondaryInterface.PrivateIpAddresses", "PrivateIpAddress"],
  ["NetworkInterface.Groups", "SecurityGroupId"],
  ["NetworkInterface.Ipv4Prefixes", "Ipv4Prefix"],
  ["NetworkInterface.Ipv6Prefixes", "Ipv6Prefix"],
]);

/** Nothing was launched, though the status may be that of a server's fault. Another zone or hour may do. */
const NO_CAPACITY = /^(Insufficient\w+|UnfulfillableCapacity)$/;
const OF_SIGNING_IN = /^(AuthFailure|SignatureDoesNotMatch|IncompleteSignature|InvalidClientTokenId)$/;

const tagSpecification = z.looseObject({
  ResourceType: z.string(),
  Tags: z.array(z.object({ Key: z.string(), Value: z.string() })),
});

const template = z
  .looseObject({
    ImageId: z.string().min(1).optional(),
    LaunchTemplate: z.looseObject({}).optional(),
    UserData: z.string().optional(),
    TagSpecifications: z.array(tagSpecification).optional(),
    Placement: z.looseObject({}).optional(),
    ...{ MinCount: setByRollcall, MaxCount: setByRollcall, ClientToken: setByRollcall, DryRun: setByRollcall },
    ...{ Action: setByRollcall, Version: setByRollcall },
  })
  .refine(({ ImageId, LaunchTemplate }) => ImageId ?? LaunchTemplate, "expected an ImageId or a LaunchTemplate")
  .refine(
    (fields) => Object.keys(fields).every((key) => !/^TagSpecification(\.|$)/.test(key)),
    "give tags as the list TagSpecifications, to which Rollcall adds its own",
  );

function* parametersOf(value: unknown, path: string): Generator<[string, string]> {
  if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) yield* parametersOf(item, `${path}.${index + 1}`);
  } else if (typeof value === "object") {
    const parent = path && `${path}.`;
    for (const [key, child] of Object.entries(value ?? {})) {
      yield* parametersOf(child, parent + (WIRE_NAMES.get(parent.replace(/\.\d+/g, "") + key) ?? key));
    }
  } else if (value !== undefined) {
    yield [path, String(value)];
  }
}

function launchOf({ name, tags, zone, userData, ...order }: MachineOrder): Record<string, string> {
  const { TagSpecifications: given = [], ...own } = template.parse(order.template);
  const isOfInstance = ({ ResourceType }: z.infer<typeof tagSpecification>): boolean => ResourceType === "instance";
  const ours = { ...tags, Name: name };
  const Tags = [
    ...given.filter(isOfInstance).flatMap((each) => each.Tags.filter(({ Key }) => !Object.hasOwn(ours, Key))),
    ...Object.entries(ours).map(([Key, Value]) => ({ Key, Value })),
  ];
  const place = zone?.startsWith("subnet-")
    ? { SubnetId: zone }
    : { Placement: { ...own.Placement, AvailabilityZone: zone } };
  const launch = {
    ...own,
    ...(zone && place),
    ...{ MinCount: 1, MaxCount: 1, ClientToken: name, UserData: toBase64(userData) },
    TagSpecifications: [{ ResourceType: "instance", Tags }, ...given.filter((each) => !isOfInstance(each))],
  };
  return Object.fromEntries(parametersOf(launch, ""));
}

const stateOf = stateBy({ running: ["running"], stopped: ["stopped"], terminated: ["terminated"] });

const instance = z
  .object({
    instanceId: z.string(),
    clientToken: z.string().default(""),
    instanceState: z.object({ name: z.string() }),
    placement: z.object({ availabilityZone: z.string() }),
    stateReason: z
      .union([z.object({ message: z.string().optional() }), z.string().transform(() => undefined)])
      .optional(),
    tagSet: xmlSet(z.object({ key: z.string(), value: z.string().optional() })).default([]),
  })
  .transform(
    ({ instanceId: id, clientToken, instanceState, placement, stateReason, tagSet }): CloudMachine => ({
      // Unlike the Name tag, it cannot be edited, and a copy of the instance does not have it.
      name: clientToken,
      ...{ id, providerId: `aws:///${placement.availabilityZone}/${id}`, state: stateOf(instanceState.name) },
      tags: Object.fromEntries(tagSet.map(({ key, value }) => [key, value])),
      fate: stateReason?.message ? cloudWords(stateReason.message) : undefined,
    }),
  );

const reservation = z.object({ instancesSet: xmlSet(instance) });
const launched = z.object({
  RunInstancesResponse: reservation
    .transform(({ instancesSet }) => instancesSet)
    .pipe(z.tuple([z.custom<CloudMachine>()])),
});
const described = z.object({
  DescribeInstancesResponse: z.object({ reservationSet: xmlSet(reservation), nextToken: z.string().optional() }),
});

function expectInOwnWords<T>(reply: Reply, shape: z.ZodType<T>): T {
  const { Code = "", Message } = awsError(reply) ?? {};
  // An earlier call with this ClientToken has launched the machine.
  const isRepeat = Code === "IdempotentParameterMismatch";
  const fault = isRepeat ? "failed" : NO_CAPACITY.test(Code) ? "busy" : undefined;
  return withWords(reply, () => expectXml(reply, shape), OF_SIGNING_IN.test(Code) ? undefined : Message, fault);
}

export const awsFleet: Fleet<AwsCredentials> = {
  template,
  userDataOf(fields) {
    const { UserData } = template.parse(fields);
    // The API takes base64 and the command line takes text. No cloud-config is both.
    return UserData && z.base64().safeParse(UserData).success ? decodeText(fromBase64(UserData)) : UserData;
  },
  userDataBytes: 16 * 1024,
  isIdempotent: true,

  connect(credentials, location) {
    const call = awsCaller(credentials, location);
    return {
      create: async (order) =>
        expectInOwnWords(await call("ec2", "RunInstances", launchOf(order)), launched).RunInstancesResponse[0],
      list: (clusterId) =>
        collect(
          paged(async (token: string | undefined) => {
            const filter = { "Filter.1.Name": `tag:${TAGS.cluster}`, "Filter.1.Value.1": clusterId };
            const reply = await call("ec2", "DescribeInstances", {
              ...filter,
              MaxResults: String(INSTANCES_PER_PAGE),
              ...(token && { NextToken: token }),
            });
            const { reservationSet, nextToken } = expectXml(reply, described).DescribeInstancesResponse;
            return { items: reservationSet.flatMap(({ instancesSet }) => instancesSet), next: nextToken || undefined };
          }),
        ),
      async delete(id) {
        const reply = await call("ec2", "TerminateInstances", { "InstanceId.1": id });
        if (awsError(reply)?.Code === "InvalidInstanceID.NotFound") return;
        expectInOwnWords(reply, z.object({ TerminateInstancesResponse: anything }));
      },
    };
  },
};
