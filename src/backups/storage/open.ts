import type { Bucket } from "../../clusters/rules/backup-settings.ts";
import type { Services } from "../../db/services.ts";
import { findCredentials } from "../secrets.ts";
import type { ObjectStore } from "./object-store.ts";
import { storageFailed } from "./object-store.ts";
import { r2Store } from "./r2.ts";
import { s3Store } from "./s3.ts";

export async function openStore(services: Services, cluster: string, storage: Bucket | null): Promise<ObjectStore> {
  if (storage === null) {
    if (services.r2) return r2Store(services.r2);
    throw storageFailed(
      "this deployment has no R2. Enable R2 and deploy again, or give the policy an S3-compatible storage",
    );
  }
  const credentials = await findCredentials(services, cluster, storage);
  if (!credentials)
    throw storageFailed(`Rollcall has no credentials for ${storage.bucket}. Save the backup policy with them`);
  return s3Store(storage, credentials);
}
