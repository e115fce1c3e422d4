import type { ClusterView } from "../monitoring/views.ts";
import { BackupsCard } from "./cards/backups.tsx";
import { CertificatesCard } from "./cards/certificates.tsx";
import { ApiserversCard, EtcdCard, hasEtcd } from "./cards/control-plane.tsx";
import { ApprovalsCard, PoolsCard } from "./cards/machines.tsx";
import { PodBlocksCard } from "./cards/pod-blocks.tsx";
import { PendingCard, RolloutCard, titleOfRollout } from "./cards/rollout.tsx";
import { ReconcilersCard, TasksCard } from "./cards/work.tsx";
import { Findings } from "./findings.tsx";
import { Page } from "./layout.tsx";
import { NodeGrid } from "./node-grid.tsx";
import { Card } from "./parts.tsx";
import { paths } from "./paths.ts";
import { Timeline } from "./timeline.tsx";
import { duration, plural } from "./words.ts";

/** Shown only on a narrow screen, where the other cards come after all the nodes. */
function Jumps({ view }: { view: ClusterView }) {
  return (
    <nav class="jumps" aria-label="On this page">
      <a href="#events">Events</a>
      {view.rollout && <a href="#upgrade">{titleOfRollout(view.rollout)}</a>}
      {view.machinePools.length > 0 && <a href="#pools">Machine pools</a>}
      <a href="#apiservers">Apiservers</a>
      {hasEtcd(view) && <a href="#etcd">etcd</a>}
      {view.cluster.bootstrap === "kubeadm" && <a href="#backups">Backups</a>}
      {view.certificates.length > 0 && <a href="#certificates">Certificates</a>}
      {view.capacity.length > 0 && <a href="#pod-blocks">Pod CIDRs</a>}
    </nav>
  );
}

export function ClusterPage(props: { view: ClusterView; now: number }) {
  const { cluster, events } = props.view;
  const { heartbeatSeconds, missedBeats } = cluster.policy;
  return (
    <Page title={cluster.name} cluster={cluster} now={props.now}>
      <div class="title">
        <h1>{cluster.name}</h1>
        <p class="quiet">
          Bootstrap: {cluster.bootstrap} · heartbeat every {duration(heartbeatSeconds)} · silent after{" "}
          {plural(missedBeats, "missed beat")}
        </p>
      </div>
      <Findings health={props.view} now={props.now} />
      <Jumps {...props} />
      <div class="columns">
        <div class="column">
          <ApprovalsCard {...props} />
          <NodeGrid {...props} />
          <Card id="events" title="Recent events" aside={<a href={paths.events(cluster.name)}>All events</a>}>
            <Timeline events={events} now={props.now} kind="brief" />
          </Card>
        </div>
        <div class="column">
          <RolloutCard {...props} />
          <TasksCard {...props} />
          <PendingCard {...props} />
          <PoolsCard {...props} />
          <ApiserversCard {...props} />
          <EtcdCard {...props} />
          <BackupsCard {...props} />
          <CertificatesCard {...props} />
          <PodBlocksCard {...props} />
          <ReconcilersCard {...props} />
        </div>
      </div>
    </Page>
  );
}
