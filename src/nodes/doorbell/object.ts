import { DurableObject } from "cloudflare:workers";
import { limits } from "../../lib/limits.ts";

/**
 * One cluster's doorbells. Its clients are the requests that hold an agent's open, each with a WebSocket that can
 * hibernate, so the object is billed only while it is called. It stores nothing.
 */
export class Doorbells extends DurableObject {
  /** A GET listens for the node in its path. A POST rings for the ids in its body, or with null for every node. */
  override async fetch(request: Request): Promise<Response> {
    if (request.method === "GET") return this.#listen(new URL(request.url).pathname.slice(1));
    const ids = await request.json<string[] | null>();
    const sockets = ids ? ids.flatMap((id) => this.ctx.getWebSockets(id)) : this.ctx.getWebSockets();
    // Each node answers with a heartbeat, and a whole cluster's at once would be more than D1 takes.
    const spreadMs = Math.floor((sockets.length * 1000) / limits.ringsPerSecond);
    for (const socket of sockets.filter(({ readyState }) => readyState === WebSocket.OPEN))
      socket.send(String(spreadMs));
    return new Response(null, { status: 204 });
  }

  #listen(nodeId: string): Response {
    // One a node, so that no credential can use up the object's sockets.
    for (const earlier of this.ctx.getWebSockets(nodeId)) earlier.close();
    const { 0: client, 1: server } = new WebSocketPair();
    this.ctx.acceptWebSocket(server, [nodeId]);
    return new Response(null, { status: 101, webSocket: client });
  }

  // The runtime answers the close by itself, but wants a handler to call.
  override webSocketClose(): void {}
}
