import { Problem } from "../../lib/problem.ts";

/** What backups need of a bucket. Contents pass through as streams, so none is ever held in memory. */
export interface ObjectStore {
  /** Returns the upload's id. */
  beginUpload(key: string): Promise<string>;
  /** Returns the part's ETag. Parts count from 1, and the stream must have a known length. */
  uploadPart(key: string, uploadId: string, part: number, content: ReadableStream): Promise<string>;
  completeUpload(key: string, uploadId: string, etags: string[]): Promise<void>;
  /** An upload or an object that is gone already is no error. */
  abortUpload(key: string, uploadId: string): Promise<void>;
  delete(key: string): Promise<void>;
  /** Both give undefined only where the store says that it has no such object. */
  sizeOf(key: string): Promise<number | undefined>;
  read(key: string): Promise<ReadableStream | undefined>;
}

export function storageFailed(what: string): Problem {
  return new Problem("storage_failed", `The backups' bucket cannot be used: ${what}.`);
}
