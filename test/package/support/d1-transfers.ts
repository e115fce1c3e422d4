import { createHash } from "node:crypto";

const COMPLETE = { success: true, status: "complete", messages: [] };

/**
 * The part of Cloudflare's API that moves a whole database: export, import and Time Travel. The local D1 makes the dumps
 * and takes them. It keeps no history, so going back in time is only noted.
 */
export function d1Transfers(account, database) {
  const files = new Map();
  const urlOf = (name) => `${account.url}/files/${name}`;
  const transfers = {
    /** The times that it was asked to go back to. */
    travels: [],

    /** Stands for the signed URLs, which take no token. */
    serveFile({ method, url, body }) {
      const name = url.pathname.split("/").at(-1);
      if (method === "GET") return new Response(files.get(name));
      files.set(name, body.toString());
      return new Response("", { headers: { etag: createHash("md5").update(body).digest("hex") } });
    },

    async export({ dump_options: { no_schema, no_data } }) {
      const dump = (await database()).prepare("PRAGMA miniflare_d1_export(?,?,?);").bind(no_schema, no_data);
      files.set("export", (await dump.raw())[0].join("\n"));
      return { ...COMPLETE, result: { signed_url: urlOf("export") } };
    },

    async import({ action, filename }) {
      if (action === "init") return { upload_url: urlOf("import"), filename: "import" };
      const results = await account.query(files.get(filename));
      return { ...COMPLETE, result: { num_queries: results.length, meta: results.at(-1).meta } };
    },

    travel(bookmark) {
      transfers.travels.push(bookmark);
      return { bookmark, previous_bookmark: "now" };
    },
  };
  return transfers;
}
