/** What an operator should run next. Names are DNS names, so none needs quoting. */
export const commands = {
  describeCluster: (cluster: string) => `rollcall describe cluster ${cluster}`,
  describeNode: (cluster: string, node: string) => `rollcall describe node ${node} -c ${cluster}`,
  deleteNode: (cluster: string, node: string) => `rollcall delete node ${node} -c ${cluster}`,
  getNodes: (cluster: string) => `rollcall get nodes -c ${cluster}`,
  getEvents: (cluster: string) => `rollcall get events -c ${cluster}`,
  getTasks: (cluster: string) => `rollcall get tasks -c ${cluster}`,
  getCertificates: (cluster: string) => `rollcall get certificates -c ${cluster}`,
  getBackups: (cluster: string) => `rollcall get backups -c ${cluster}`,
  getRestores: (cluster: string) => `rollcall get restores -c ${cluster}`,
  restore: (cluster: string) => `rollcall restore -c ${cluster}`,
  createBackupPolicy: (cluster: string) => `rollcall create backup-policy -c ${cluster}`,
  planAgents: (cluster: string) => `rollcall rollout start agent --dry-run -c ${cluster}`,
  upgradeStatus: (cluster: string) => `rollcall upgrade status -c ${cluster}`,
  rolloutStatus: (cluster: string) => `rollcall rollout status -c ${cluster}`,
  rolloutResume: (cluster: string) => `rollcall rollout resume -c ${cluster}`,
  upgradeResume: (cluster: string) => `rollcall upgrade resume -c ${cluster}`,
};
