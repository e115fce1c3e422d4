import type { World } from "./world.ts";

/** The part of an R2 binding that Rollcall uses. Objects are short texts. */
export class Bucket {
  readonly objects = new Map<string, string>();
  #uploads = new Map<string, string>();
  #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  async #call(): Promise<void> {
    const random = this.#world.randomFor("bucket");
    await this.#world.scheduler.sleep(random.between(5, 200));
    if (this.#world.has("failingBucket") && random.chance(0.6))
      throw new Error("We encountered an internal error (10001)");
  }

  async createMultipartUpload(): Promise<{ uploadId: string }> {
    await this.#call();
    const uploadId = this.#world.randomFor("bucket").hex(8);
    this.#uploads.set(uploadId, "");
    return { uploadId };
  }

  resumeMultipartUpload(key: string, uploadId: string) {
    const open = async (): Promise<string> => {
      await this.#call();
      const content = this.#uploads.get(uploadId);
      if (content === undefined) throw new Error("The specified multipart upload does not exist. (10024)");
      return content;
    };
    return {
      uploadPart: async (_: number, stream: ReadableStream) => {
        const content = await new Response(stream).text();
        await open();
        this.#uploads.set(uploadId, content);
        return { etag: "etag" };
      },
      complete: async () => {
        this.objects.set(key, await open());
        this.#uploads.delete(uploadId);
      },
      abort: () => open().then(() => this.#uploads.delete(uploadId)),
    };
  }

  async head(key: string): Promise<{ size: number } | null> {
    await this.#call();
    const content = this.objects.get(key);
    return content === undefined ? null : { size: content.length };
  }

  async get(key: string): Promise<Response | null> {
    await this.#call();
    return this.objects.has(key) ? new Response(this.objects.get(key)) : null;
  }

  async delete(key: string): Promise<void> {
    await this.#call();
    this.objects.delete(key);
  }
}
