import { AwsV4Signer } from "aws4fetch";
import { XMLParser } from "fast-xml-parser";
import { z } from "zod";
import type { Location } from "../cloud.ts";
import { exchange, type Reply, readBody, refusal, unreadable } from "../http.ts";
import { awsOrigin } from "../rules/aws-partitions.ts";
import { secretWord } from "../rules/credentials.ts";

const API_VERSIONS = { ec2: "2016-11-15", sts: "2011-06-15", elasticloadbalancing: "2015-12-01" };

/** An instance takes up to 20 KB of XML, and a page must stay within `cloudReplyBytes`. */
export const INSTANCES_PER_PAGE = 150;

export const awsCredentials = z.strictObject({ accessKeyId: secretWord, secretAccessKey: secretWord });
export type AwsCredentials = z.infer<typeof awsCredentials>;

export type AwsCall = (
  service: keyof typeof API_VERSIONS,
  action: string,
  parameters?: Record<string, string>,
) => Promise<Reply>;

/** Signed calls in AWS's Query protocol. */
export function awsCaller(credentials: AwsCredentials, location: Location): AwsCall {
  const region = location.region ?? "";
  return async (service, action, parameters) => {
    const body = new URLSearchParams({ Action: action, Version: API_VERSIONS[service], ...parameters }).toString();
    const { url, headers } = await new AwsV4Signer({
      ...credentials,
      service,
      region,
      method: "POST",
      url: `${location.endpoint ?? awsOrigin(service, region)}/`,
      headers: { "content-type": "application/x-www-form-urlencoded; charset=utf-8" },
      body,
    }).sign();
    return exchange(new Request(url, { method: "POST", headers, body }));
  };
}

const parser = new XMLParser({ parseTagValue: false, isArray: (tag) => tag === "item" || tag === "member" });

// Validated first: the parser alone would read a cut-off list as a short one.
const parseXml = (text: string): unknown => parser.parse(text, true);

const error = z.object({ Error: z.object({ Code: z.string(), Message: z.string().optional().catch(undefined) }) });
const errorShape = z.union([
  z.object({ Response: z.object({ Errors: error }) }).transform((body) => body.Response.Errors),
  z.object({ ErrorResponse: error }).transform((body) => body.ErrorResponse),
]);

export function awsError(reply: Reply): z.infer<typeof error>["Error"] | undefined {
  return readBody(reply, parseXml, errorShape)?.Error;
}

export function awsErrorCode(reply: Reply): string | undefined {
  return awsError(reply)?.Code;
}

export function expectXml<T>(reply: Reply, shape: z.ZodType<T>): T {
  if (reply.status !== 200) throw refusal(reply, awsErrorCode(reply));
  const body = readBody(reply, parseXml, shape);
  if (body === undefined) throw unreadable();
  return body;
}

export const anything = z.union([z.string(), z.object({})]);

/** Calls one service, and reads what is inside the reply's `<ActionResponse>`. */
export function actionsOf(call: AwsCall, service: Parameters<AwsCall>[0]) {
  return async <T>(action: string, parameters: Record<string, string>, shape: z.ZodType<T>): Promise<T> => {
    const root = `${action}Response`;
    const body = expectXml(await call(service, action, parameters), z.object({ [root]: shape }))[root];
    if (body === undefined) throw unreadable();
    return body;
  };
}

/** An EC2 list: `<set><item/>...</set>`, which parses as "" when it is empty. */
export function xmlSet<T>(item: z.ZodType<T>): z.ZodType<T[]> {
  return z.union([
    z.literal("").transform((): T[] => []),
    z.object({ item: z.array(item) }).transform((set) => set.item),
  ]);
}

/** The same in the other services' spelling: `<Set><member/>...</Set>`. */
export function xmlMembers<T>(member: z.ZodType<T>): z.ZodType<T[]> {
  const respelt = (set: unknown): unknown => (set instanceof Object && "member" in set ? { item: set.member } : set);
  return z.preprocess(respelt, xmlSet(member));
}
