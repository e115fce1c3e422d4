#!/bin/sh
# The Rollcall node agent.
#
#   curl -fsSL https://rollcall.example.com/agent | ROLLCALL_TOKEN=... sh
#
# As root under systemd this installs a service; anywhere else it runs in the foreground.
# `rollcall-agent help` lists the commands and settings.

# POSIX, plus `local`, which dash, BusyBox and bash all have.
# shellcheck shell=dash source-path=SCRIPTDIR

# No -e: a daemon must outlive a failed command, so each failure is handled where it happens.
set -uf

# The Worker fills these in, and puts each sourced file in place of its line.
SERVED_FROM='@URL@'
AGENT_VERSION='@VERSION@'
AGENT_DIGEST='@DIGEST@'

. ./lib/common.sh
. ./lib/json.sh
. ./lib/timing.sh
. ./lib/settings.sh
. ./lib/cloud.sh
. ./lib/machine.sh
. ./lib/addresses.sh
. ./lib/http-proxy.sh
. ./lib/api.sh
. ./lib/jobs.sh

. ./daemon/marks.sh
. ./daemon/identity.sh
. ./daemon/apiservers.sh
. ./daemon/floating.sh
. ./daemon/heartbeat.sh
. ./daemon/long-interval.sh
. ./daemon/doorbell.sh
. ./daemon/node-info.sh
. ./daemon/service.sh
. ./daemon/reinstall.sh
. ./daemon/update.sh
. ./daemon/upkeep.sh
. ./daemon/tasks.sh
. ./daemon/node-lane.sh
. ./daemon/steward-lane.sh
. ./daemon/doctor.sh
. ./daemon/commands.sh

. ./prepare/packages.sh
. ./prepare/apt.sh
. ./prepare/dnf.sh
. ./prepare/kernel.sh
. ./prepare/toml.sh
. ./prepare/containerd.sh

. ./kubeadm/kubectl.sh
. ./kubeadm/kubelet.sh
. ./kubeadm/etcd.sh
. ./kubeadm/etcd-leader.sh
. ./kubeadm/etcd-status.sh
. ./kubeadm/proxy.sh
. ./kubeadm/prerequisites.sh
. ./kubeadm/prepare.sh
. ./kubeadm/membership.sh
. ./kubeadm/join.sh
. ./kubeadm/adopt.sh
. ./kubeadm/binaries.sh
. ./kubeadm/upgrade.sh
. ./kubeadm/rollout.sh
. ./kubeadm/cordons.sh
. ./kubeadm/files.sh
. ./kubeadm/undo.sh
. ./kubeadm/last-lines.sh
. ./kubeadm/configuration.sh
. ./kubeadm/staging.sh
. ./kubeadm/restarts.sh
. ./kubeadm/control-plane-restart.sh
. ./kubeadm/certificates.sh
. ./kubeadm/renewal.sh
. ./kubeadm/self-repair.sh
. ./kubeadm/diagnosis.sh
. ./kubeadm/reset.sh

. ./backups/snapshot.sh
. ./backups/programs.sh
. ./backups/bundle.sh
. ./backups/transfer.sh
. ./backups/fence.sh
. ./backups/epoch.sh
. ./backups/survivor.sh
. ./backups/staged.sh

# The closed list of what Rollcall can ask of a node: one file a verb.
. ./tasks/reset.sh
. ./tasks/snapshot-etcd.sh
. ./tasks/upgrade-control-plane.sh
. ./tasks/upgrade-kubelet.sh
. ./tasks/report.sh
. ./tasks/remove-member.sh
. ./tasks/create-token.sh
. ./tasks/upload-certs.sh
. ./tasks/delete-nodes.sh
. ./tasks/apply-addon.sh
. ./tasks/apply-manifest.sh
. ./tasks/prune-objects.sh
. ./tasks/sync-nodes.sh
. ./tasks/drain.sh
. ./tasks/sign-certificate.sh
. ./tasks/drain-for-upgrade.sh
. ./tasks/return-to-service.sh
. ./tasks/set-image.sh
. ./tasks/configure-node.sh
. ./tasks/upload-config.sh
. ./tasks/rewrite-resources.sh
. ./tasks/configure-kube-proxy.sh
. ./tasks/renew-certificates.sh
. ./tasks/approve-certificates.sh
. ./tasks/repair-kubelet.sh
. ./tasks/cordon-nodes.sh
. ./tasks/reboot.sh
. ./tasks/update-agent.sh
. ./tasks/back-up.sh
. ./tasks/prepare-restore.sh
. ./tasks/start-restored.sh
. ./tasks/settle-restored.sh
. ./tasks/defragment.sh
. ./tasks/clear-alarm.sh

# In braces, so that a download cut off anywhere runs nothing.
{ main "$@"; }
