import type { ClusterView } from "../../monitoring/views.ts";

export interface CardProps {
  view: ClusterView;
  now: number;
}
