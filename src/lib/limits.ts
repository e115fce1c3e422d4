const KiB = 1024;
const MiB = 1024 * KiB;

export const limits = {
  /** Of one credential in one isolate. Those of strangers and of join tokens are in wrangler.toml. */
  requestsPerMinute: {
    admin: 12_000,
    /** Counted apart from a node's other requests, so that no amount of work can make it look silent. */
    heartbeat: 300,
    node: 600,
  },
  bodyBytes: 64 * KiB,
  /** A body gets this long, and a second more for each `slowestBytesPerSecond` that its route allows. */
  bodySeconds: 10,
  slowestBytesPerSecond: 64 * KiB,
  /** A cluster's settings with the contents of their files. Without those they are held to `bodyBytes`. */
  settingsBytes: MiB,
  fileBytes: 256 * KiB,
  filesPerCluster: 64,
  manifestBytes: 8 * MiB,
  /** All the documents of one `rollcall apply -f`, with their manifests. */
  clusterFileBytes: 10 * MiB,
  /** Of one kind. */
  documentsPerClusterFile: 64,
  /** What release 1 took, and so what its agent is sent. */
  inlineManifestBytes: 900 * KiB,
  documentsPerManifest: 20_000,
  /** Objects that are remembered for pruning. Any more stay in the cluster. */
  droppedPerManifest: 1000,
  downloadSeconds: 30,
  waitSeconds: 60,
  nestingDepth: 64,
  /** Smaller than a file's, since each value that is wrong makes an error of its own. */
  bodyBudget: { values: 100_000, listItems: 5000 },
  fileBudget: { values: 400_000, listItems: 20_000 },
  /** Of one document, less the items of a list at its top. */
  yamlTokens: 300_000,
  /** What `kubectl get` prints of a large cluster, which the command sends in pages. */
  listingBytes: 256 * MiB,
  /** Of one of Rollcall's own replies, as the command reads it. */
  replyBytes: 64 * MiB,
  nodesPerManifest: 5000,
  addressesPerNode: 16,
  /** Of each thing that a machine says it runs. */
  nodeInfoCharacters: 128,
  certificatesPerNode: 32,
  /** Kubelets' requests for serving certificates that one task reviews. */
  servingRequests: 200,
  candidateAddresses: 32,
  labelsPerSource: 256,
  taintsPerNode: 64,
  rangesPerCluster: 32,
  /** Blocks used from one range. Bounds the search for a free one in a vast IPv6 range. */
  blocksPerRange: 65_536,
  /** Workers that a rollout may have out at once. */
  maxUnavailable: 200,
  /** In one cluster's or token's kubeadm settings. */
  unknownKubeadmKeys: 50,
  pageSize: 1000,
  defaultPageSize: 100,
  eventRetentionDays: 30,
  /** After this only a tombstone is left of a removed node, and its name passes nothing on. */
  removedNodeRetentionDays: 90,
  /** From one table in one transaction, as old records are pruned or a cluster is deleted. */
  rowsDeletedPerStep: 1000,
  /** Of those, in one pass. */
  deletionStepsPerPass: 5,
  auditRetentionDays: 400,
  /** For this long a node's repeat of an event is counted on the first, and so is any after so many wordings. */
  repeatedEventSeconds: 3600,
  wordingsPerRepeatedEvent: 5,
  clustersPerAdminToken: 64,
  /** Machines that wait for approval at once. */
  joinRequestsPerToken: 500,
  /** For a task that has ended. */
  taskRetentionDays: 1,
  /** Well under the 100 MB that a request may have. R2 wants every part but the last to be of one size. */
  backupPartBytes: 32 * MiB,
  backupParts: 1000,
  /** Of each kind that a policy keeps. */
  keptBackups: 500,
  /** Catches a slip of the finger. */
  machinesPerPool: 250,
  controlPlanesPerPool: 7,
  machinePoolsPerCluster: 32,
  /** Of creations, and of deletions, for one pool in one pass. */
  machineCallsPerPass: 10,
  /** In a row. */
  failuresToHaltPool: 3,
  /** Workers of one pool that are drained at once. */
  drainsPerPool: 3,
  cloudCallSeconds: 10,
  cloudPages: 1000,
  cloudReplyBytes: 8 * MiB,
  /** JSON values, or XML tags. */
  cloudReplyValues: 200_000,
  /** What is kept of an account's machines for bound join tokens. D1 holds 2 MB in a row. */
  cloudListingBytes: 1800 * KiB,
  /** Starts below the crons' minute, so that one failure costs no pass. */
  cloudBackoff: { firstSeconds: 30, mostSeconds: 600 },
  /** Lookups by id for one account in one pass. The rest wait for the next pass. */
  lookupsPerPass: 200,
  /** The same, where the cloud allows it. Past the first 200 they go several at a time. */
  manyLookups: { perPass: 1250, atOnce: 5 },
  /** Zones that may fail before a pass gives up, and those of them that may each use up `cloudCallSeconds`. */
  failedLookupsPerPass: 6,
  unansweredLookupsPerPass: 2,
  /** A request judges silence in a larger cluster by this many of its nodes. */
  sampledNodes: 300,
  heartbeatShards: 64,
  /** Beats that may wait in one queue for the batch ahead of them. */
  queuedBeats: 2500,
  /** A heartbeat's wait for D1, and its wait for the Durable Object. Together they are under an agent's 10 s. */
  beatWriteSeconds: 4,
  beatRelaySeconds: 5,
  /** An isolate writes heartbeats itself until this many are under way or one is this slow. It then groups them a while. */
  crowd: { beats: 4, slowMs: 250, seconds: 10 },
  /** How long an isolate writes heartbeats directly after the Durable Object has failed it. */
  bypassSeconds: 30,
  /** An agent's held request lasts this long, with a byte often enough for a proxy that allows a minute of silence. */
  doorbellSeconds: 3600,
  doorbellKeepAliveSeconds: 50,
  /** Held requests that lose their object, as at a deploy, end at a random time within this. */
  doorbellReturnSeconds: 20,
  ringSeconds: 2,
  /** Of one ring for many nodes. */
  ringsPerSecond: 300,
  /** Of one cluster, in one isolate. */
  registrationsAtOnce: 16,
  queuedRegistrations: 5000,
  /** Of new workers with one token: in one commit, and how long one waits for its turn. */
  registrationsPerBatch: 200,
  registrationWaitSeconds: 25,
  /** How long an isolate that has met a lasting fault of D1 turns machines away without a query. */
  shedSeconds: 1,
  busyRetrySeconds: 5,
  /** Far short of midnight, since a change of plan lifts a quota within minutes. */
  quotaRetrySeconds: 60,
  /** The wait that a 429 names, and how long an isolate distrusts the address. The rates are in wrangler.toml. */
  rateLimitSeconds: 10,
} as const;
