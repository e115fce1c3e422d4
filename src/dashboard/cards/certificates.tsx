import { type CertificateStatus, statusByShare } from "../../nodes/rules/certificates.ts";
import { Track } from "../charts.tsx";
import { Ago, Card, Mark, type Tone } from "../parts.tsx";
import { duration, timestamp } from "../words.ts";
import type { CardProps } from "./props.ts";

const tones: Record<CertificateStatus, Tone> = { Valid: "good", Due: "busy", Expiring: "warn", Expired: "bad" };
const titles = { leaf: "Control plane", kubelet: "Kubelets", ca: "CAs" };
const YEAR_MS = 365 * 86_400_000;

export function CertificatesCard({ view: { certificates, countedAt }, now }: CardProps) {
  if (certificates.length === 0) return null;
  const points = certificates
    .map(({ kind, firstExpiresAt, leastShareLeft }) => ({
      at: firstExpiresAt,
      tone: tones[firstExpiresAt <= now ? "Expired" : statusByShare(kind, leastShareLeft)],
      title: titles[kind],
    }))
    .sort((a, b) => a.at - b.at);
  return (
    <Card id="certificates" title="Certificates" aside={<span class="quiet">First to expire</span>}>
      <Track from={now} to={now + YEAR_MS} points={points} labels={["now", "a year or more"]} />
      <ul class="rows">
        {points.map(({ at, tone, title }) => (
          <li>
            <span>
              {title} <small>{timestamp(at).slice(0, 10)}</small>
            </span>
            <Mark tone={tone}>{at <= now ? "expired" : `in ${duration((at - now) / 1000)}`}</Mark>
          </li>
        ))}
      </ul>
      {countedAt < now && (
        <p class="quiet">
          Counted <Ago time={countedAt} now={now} />.
        </p>
      )}
    </Card>
  );
}
