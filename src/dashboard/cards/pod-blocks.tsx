import { Ago, Bar, Card, type Tone } from "../parts.tsx";
import { number } from "../words.ts";
import type { CardProps } from "./props.ts";

export function PodBlocksCard({ view: { cluster, capacity, podBlocks, countedAt }, now }: CardProps) {
  if (capacity.length === 0) return null;
  return (
    <Card id="pod-blocks" title="Pod CIDRs">
      {capacity.map(({ family, total, free }) => {
        const resting = Math.min(podBlocks.find((tally) => tally.family === family)?.resting ?? 0, total - free);
        const held = total - free - resting;
        const ranges = cluster.podCidrs.filter((range) => range.includes(":") === (family === "ipv6"));
        const parts: [Tone, number][] = [
          ["busy", held],
          ["idle", resting],
        ];
        return (
          <div class="stack">
            <p>
              <code>{ranges.join(", ")}</code> <span class="quiet">in blocks of /{cluster.nodeMask[family]}</span>
            </p>
            <Bar parts={parts} total={total} />
            <p class="quiet">
              {number(held)} held · {number(resting)} resting · {number(free)} of {number(total)} free
            </p>
          </div>
        );
      })}
      {countedAt < now && (
        <p class="quiet">
          Counted <Ago time={countedAt} now={now} />.
        </p>
      )}
    </Card>
  );
}
