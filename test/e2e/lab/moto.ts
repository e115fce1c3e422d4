import { AwsClient } from "aws4fetch";
import { eventually } from "./eventually.ts";
import type { Lab } from "./lab.ts";
import { tools } from "./paths.ts";

const REGION = "us-east-1";
const API_VERSIONS = { ec2: "2016-11-15", iam: "2010-05-08", elasticloadbalancing: "2015-12-01" };

// The permissions that the docs call the least, so that the tests show them to be enough.
const CHECK_ACTIONS = ["ec2:DescribeInstances", "sts:GetCallerIdentity"];
const TRAFFIC_ACTIONS = [
  ...[
    "DescribeAddresses",
    "AllocateAddress",
    "CreateTags",
    "AssociateAddress",
    "DisassociateAddress",
    "ReleaseAddress",
    "DescribeInternetGateways",
    "DescribeSubnets",
    "DescribeVpcs",
  ].map((action) => `ec2:${action}`),
  ...["DescribeTargetGroups", "DescribeTargetHealth", "RegisterTargets", "DeregisterTargets"].map(
    (action) => `elasticloadbalancing:${action}`,
  ),
];

const FLEET_ACTIONS = ["ec2:RunInstances", "ec2:CreateTags", "ec2:TerminateInstances"];

const BACKUP_ACTIONS = ["PutObject", "GetObject", "DeleteObject", "AbortMultipartUpload", "ListBucket"].map(
  (action) => `s3:${action}`,
);

/** Answers with the reply's XML. */
type Client = (action: string, parameters?: Record<string, string>) => Promise<string>;

export interface AwsCredentials {
  accessKeyId: string;
  secretAccessKey: string;
}

export interface Ec2Instance {
  instanceId: string;
  region: string;
  availabilityZone: string;
  providerID: string;
}

export interface Moto {
  /** On the gateway's loopback. */
  endpoint: string;
  region: string;
  /** May describe instances and ask STS who they are, and nothing else. */
  credentials: AwsCredentials;
  /** May also manage Elastic IPs and the targets of target groups. */
  trafficCredentials: AwsCredentials;
  /** May also launch and terminate instances. */
  fleetCredentials: AwsCredentials;
  /** May read and write the objects of any bucket. */
  backupCredentials: AwsCredentials;
  /** Calls S3 as an operator. */
  s3(path: string, init?: RequestInit): Promise<Response>;
  /** These two call moto as an operator, who may do anything. */
  ec2: Client;
  elb: Client;
  /** Returns its ARN. */
  createTargetGroup(name: string): Promise<string>;
  /** The result suits `lab.boot({ instance })`. These four change moto's records only, never a host. */
  runInstance(): Promise<Ec2Instance>;
  stopInstance(instanceId: string): Promise<void>;
  startInstance(instanceId: string): Promise<void>;
  terminateInstance(instanceId: string): Promise<void>;
}

/** Starts moto as EC2, STS, S3 and Elastic Load Balancing, checking signatures and policies. */
export async function startMoto(lab: Lab, port = 5000): Promise<Moto> {
  const endpoint = `http://127.0.0.1:${port}`;
  const server = lab.spawn([tools("moto/bin/moto_server"), "--host", "127.0.0.1", "--port", String(port)], {
    log: "moto",
  });
  await eventually(() => server.stderr.includes("Running on"), { what: `moto to start (see ${lab.logs}/moto.log)` });

  const credentials = await createUser(endpoint, "rollcall", CHECK_ACTIONS);
  const trafficCredentials = await createUser(endpoint, "traffic", [...CHECK_ACTIONS, ...TRAFFIC_ACTIONS]);
  const fleetCredentials = await createUser(endpoint, "fleet", [...CHECK_ACTIONS, ...FLEET_ACTIONS]);
  const backupCredentials = await createUser(endpoint, "backups", BACKUP_ACTIONS);
  const operator = await createUser(endpoint, "operator", ["*"]);
  // The body is the number of calls that moto still lets through unchecked.
  const checking = await fetch(`${endpoint}/moto-api/reset-auth`, { method: "POST", body: "0" });
  if (!checking.ok) throw new Error(`moto did not turn signature checks on: ${await checking.text()}`);

  const ec2 = client(endpoint, "ec2", operator);
  const elb = client(endpoint, "elasticloadbalancing", operator);
  const change = (action: string) => async (instanceId: string) => {
    await ec2(action, { "InstanceId.1": instanceId });
  };
  return {
    endpoint,
    region: REGION,
    credentials,
    trafficCredentials,
    fleetCredentials,
    backupCredentials,
    s3: (path, init) =>
      new AwsClient({ ...operator, service: "s3", region: REGION, retries: 0 }).fetch(`${endpoint}/${path}`, init),
    ec2,
    elb,
    async createTargetGroup(Name) {
      const VpcId = element(await ec2("DescribeVpcs"), "vpcId");
      return element(await elb("CreateTargetGroup", { Name, VpcId, Protocol: "TCP", Port: "6443" }), "TargetGroupArn");
    },
    async runInstance() {
      const reply = await ec2("RunInstances", { ImageId: "ami-12345678", MinCount: "1", MaxCount: "1" });
      const instanceId = element(reply, "instanceId");
      const availabilityZone = element(reply, "availabilityZone");
      return { instanceId, region: REGION, availabilityZone, providerID: `aws:///${availabilityZone}/${instanceId}` };
    },
    stopInstance: change("StopInstances"),
    startInstance: change("StartInstances"),
    terminateInstance: change("TerminateInstances"),
  };
}

async function createUser(endpoint: string, UserName: string, actions: string[]): Promise<AwsCredentials> {
  const iam = client(endpoint, "iam", { accessKeyId: "unchecked", secretAccessKey: "unchecked" });
  const policy = { Version: "2012-10-17", Statement: [{ Effect: "Allow", Action: actions, Resource: "*" }] };
  await iam("CreateUser", { UserName });
  await iam("PutUserPolicy", { UserName, PolicyName: UserName, PolicyDocument: JSON.stringify(policy) });
  const key = await iam("CreateAccessKey", { UserName });
  return { accessKeyId: element(key, "AccessKeyId"), secretAccessKey: element(key, "SecretAccessKey") };
}

function client(endpoint: string, service: keyof typeof API_VERSIONS, credentials: AwsCredentials): Client {
  const aws = new AwsClient({ ...credentials, service, region: REGION, retries: 0 });
  return async (Action, parameters) => {
    const response = await aws.fetch(endpoint, {
      method: "POST",
      headers: { "content-type": "application/x-www-form-urlencoded" },
      body: new URLSearchParams({ Action, Version: API_VERSIONS[service], ...parameters }).toString(),
    });
    const xml = await response.text();
    if (!response.ok) throw new Error(`moto answered ${Action} with ${response.status}: ${xml}`);
    return xml;
  };
}

function element(xml: string, name: string): string {
  const text = xml.match(`<${name}>([^<]+)<`)?.[1];
  if (!text) throw new Error(`moto's reply has no ${name}: ${xml}`);
  return text;
}
