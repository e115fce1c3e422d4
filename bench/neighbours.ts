import { once } from "node:events";
import { request } from "node:http";
import { type Call, connect, drive, percentile } from "./support/load.ts";
import { type Rollcall, register, startRollcall } from "./support/rollcall.ts";
import { table } from "./support/table.ts";

const STALLED = 64;
const ROUNDS = 5;
const NODES_PER_ROUND = 100;

/** The milliseconds of each request. */
type Round = Record<"Registration" | "Heartbeat", number[]>;

const heartbeat = (credential: string): Call => ({
  method: "POST",
  path: "/v1/heartbeat",
  headers: { authorization: `Bearer ${credential}` },
  body: '{"ready":true}',
});

/** Registrations that send one byte of their body, and a node that calls as fast as it is answered. */
async function makeNoise({ url }: Rollcall, token: string, credential: string): Promise<() => Promise<void>> {
  const headers = { authorization: `Bearer ${token}`, "content-length": 100 };
  const stalled = Array.from({ length: STALLED }, () =>
    request(`${url}/v1/register`, { method: "POST", headers, agent: false }),
  );
  for (const one of stalled) one.on("error", () => {}).write("{");
  await Promise.all(stalled.map((one) => once(one, "socket")));
  const client = connect(url, { connections: 1 });
  let isOn = true;
  const loop = drive(
    () => isOn,
    () => client.send(heartbeat(credential)).catch(() => {}),
    1,
  );
  return async () => {
    isOn = false;
    await loop;
    for (const one of stalled) one.destroy();
    await client.close();
  };
}

/** One cluster's machines register and heartbeat one at a time, by turns with and without another cluster's noise. */
export async function neighbours(scratch: string): Promise<string> {
  const rollcall = await startRollcall(scratch);
  const [noisyToken, token] = [await rollcall.createCluster("noisy"), await rollcall.createCluster("quiet")];
  const looping = await register(rollcall.client, noisyToken, 0);
  let nodes = 0;

  async function measure(): Promise<Round> {
    const credentials: string[] = [];
    const oneByOne = (work: (index: number) => Promise<unknown>) => drive((index) => index < NODES_PER_ROUND, work, 1);
    const Registration = await oneByOne(async () =>
      credentials.push((await register(rollcall.client, token, nodes++)).credential),
    );
    const Heartbeat = await oneByOne((index) => rollcall.client.send(heartbeat(credentials[index] ?? "")));
    return { Registration, Heartbeat };
  }

  // Cold code would slow whichever came first.
  await measure();
  const alone: Round[] = [];
  const beside: Round[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    alone.push(await measure());
    const stopNoise = await makeNoise(rollcall, noisyToken, looping.credential);
    beside.push(await measure());
    await stopNoise();
  }
  await rollcall.stop();

  const rows = (["Registration", "Heartbeat"] as const).map((Request) => {
    const [quiet = [], noisy = []] = [alone, beside].map((rounds) => rounds.flatMap((round) => round[Request]));
    return {
      Request,
      "Alone, p50 ms": percentile(quiet, 50),
      "Beside it, p50 ms": percentile(noisy, 50),
      Ratio: percentile(noisy, 50) / percentile(quiet, 50),
      "Alone, p99 ms": percentile(quiet, 99),
      "Beside it, p99 ms": percentile(noisy, 99),
    };
  });
  return table(`Beside a cluster with ${STALLED} stalled requests and a node in a loop`, rows);
}
