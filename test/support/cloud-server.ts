import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { standIns } from "./clouds/index.ts";

/** A stand-in cloud on a loopback port. A reply with the header `x-cut-off` has its connection broken part way. */
export async function serveCloud(name, atEnd = onTestFinished) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const cloud = standIns[name](`http://127.0.0.1:${server.address().port}`);
  server.on("request", async (incoming, outgoing) => {
    const { method, headers, url } = incoming;
    const body = await buffer(incoming);
    const reply = await cloud.handle(
      new Request(`${cloud.origin}${url}`, { method, headers, body: body.length ? body : null }),
    );
    const bytes = Buffer.from(await reply.arrayBuffer());
    outgoing.writeHead(reply.status, Object.fromEntries(reply.headers));
    if (reply.headers.has("x-cut-off")) outgoing.write(bytes, () => outgoing.destroy());
    else outgoing.end(bytes);
  });
  atEnd(async () => server.close().closeAllConnections());
  return cloud;
}
