import { rootMessage } from "../../lib/errors.ts";
import type { ObjectStore } from "./object-store.ts";
import { storageFailed } from "./object-store.ts";

/** R2's code for a multipart upload that it does not have. */
const NO_SUCH_UPLOAD = "(10024)";

function fail(error: unknown): never {
  throw storageFailed(rootMessage(error));
}

export function r2Store(bucket: R2Bucket): ObjectStore {
  return {
    beginUpload: (key) => bucket.createMultipartUpload(key).then(({ uploadId }) => uploadId, fail),
    uploadPart: (key, uploadId, part, content) =>
      bucket
        .resumeMultipartUpload(key, uploadId)
        .uploadPart(part, content)
        .then(({ etag }) => etag, fail),
    async completeUpload(key, uploadId, etags) {
      const parts = etags.map((etag, index) => ({ etag, partNumber: index + 1 }));
      await bucket.resumeMultipartUpload(key, uploadId).complete(parts).catch(fail);
    },
    abortUpload: (key, uploadId) =>
      bucket
        .resumeMultipartUpload(key, uploadId)
        .abort()
        .catch((error: unknown) => (rootMessage(error).includes(NO_SUCH_UPLOAD) ? undefined : fail(error))),
    delete: (key) => bucket.delete(key).catch(fail),
    sizeOf: (key) => bucket.head(key).then((object) => object?.size, fail),
    read: (key) => bucket.get(key).then((object) => object?.body, fail),
  };
}
