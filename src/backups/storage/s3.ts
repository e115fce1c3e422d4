import { AwsV4Signer } from "aws4fetch";
import { XMLBuilder, XMLParser } from "fast-xml-parser";
import { z } from "zod";
import type { Bucket } from "../../clusters/rules/backup-settings.ts";
import { limits } from "../../lib/limits.ts";
import type { AwsCredentials } from "../../providers/aws/query.ts";
import { codeSuffix, readReply } from "../../providers/http.ts";
import type { ObjectStore } from "./object-store.ts";
import { storageFailed } from "./object-store.ts";

/** For a part to arrive from its node, or for the store to put the parts together. */
const TRANSFER_SECONDS = 600;

const replyShape = z.object({
  Error: z.object({ Code: z.string() }).optional(),
  InitiateMultipartUploadResult: z.object({ UploadId: z.string() }).optional(),
  CompleteMultipartUploadResult: z.unknown().optional(),
});

async function readXml(response: Response): Promise<z.infer<typeof replyShape>> {
  try {
    return replyShape.parse(new XMLParser({ parseTagValue: false }).parse((await readReply(response)) ?? "", true));
  } catch {
    return {};
  }
}

function refusal({ status }: Response, body: z.infer<typeof replyShape>): Error {
  return storageFailed(`HTTP ${status}${codeSuffix(body.Error?.Code)}`);
}

/** The response if it is a success, and undefined if it is a 404 with that code. A missing bucket is an error. */
async function unlessMissing(response: Response, code: string): Promise<Response | undefined> {
  if (response.ok) return response;
  const body = await readXml(response);
  if (response.status === 404 && body.Error?.Code === code) return undefined;
  throw refusal(response, body);
}

/** Path-style addresses, which every S3-compatible store takes. */
export function s3Store({ endpoint, bucket, region }: Bucket, credentials: AwsCredentials): ObjectStore {
  async function call(
    method: string,
    key: string,
    query: Record<string, string> = {},
    body?: BodyInit,
  ): Promise<Response> {
    const url = `${endpoint}/${bucket}/${key}?${new URLSearchParams(query)}`;
    const signed = await new AwsV4Signer({ ...credentials, service: "s3", region, method, url }).sign();
    const seconds = body === undefined ? limits.cloudCallSeconds : TRANSFER_SECONDS;
    // Only until the reply begins, since a download may rightly take longer.
    const deadline = new AbortController();
    const timer = setTimeout(() => deadline.abort(), seconds * 1000);
    try {
      return await fetch(signed.url, {
        method,
        headers: signed.headers,
        body: body ?? null,
        redirect: "manual",
        signal: deadline.signal,
      });
    } catch {
      throw storageFailed(
        deadline.signal.aborted ? `no answer within ${seconds} s` : "the connection failed or was cut off",
      );
    } finally {
      clearTimeout(timer);
    }
  }

  return {
    async beginUpload(key) {
      const response = await call("POST", key, { uploads: "" });
      const body = await readXml(response);
      if (!body.InitiateMultipartUploadResult) throw refusal(response, body);
      return body.InitiateMultipartUploadResult.UploadId;
    },
    async uploadPart(key, uploadId, part, content) {
      const response = await call("PUT", key, { partNumber: String(part), uploadId }, content);
      const [etag, body] = [response.headers.get("etag"), await readXml(response)];
      if (!response.ok || !etag) throw refusal(response, body);
      return etag;
    },
    async completeUpload(key, uploadId, etags) {
      const Part = etags.map((ETag, index) => ({ PartNumber: index + 1, ETag }));
      const response = await call(
        "POST",
        key,
        { uploadId },
        new XMLBuilder().build({ CompleteMultipartUpload: { Part } }),
      );
      // S3 sends its 200 before it knows, and may follow that with an error.
      const body = await readXml(response);
      if (body.CompleteMultipartUploadResult === undefined) throw refusal(response, body);
    },
    async abortUpload(key, uploadId) {
      await unlessMissing(await call("DELETE", key, { uploadId }), "NoSuchUpload");
    },
    async delete(key) {
      await unlessMissing(await call("DELETE", key), "NoSuchKey");
    },
    async sizeOf(key) {
      const response = await call("HEAD", key);
      if (response.status === 404) return undefined;
      if (!response.ok) throw refusal(response, {});
      return Number(response.headers.get("content-length"));
    },
    read: async (key) => (await unlessMissing(await call("GET", key), "NoSuchKey"))?.body ?? undefined,
  };
}
