/** An S3-compatible bucket. Its credentials are kept apart, and sealed. */
export interface Bucket {
  endpoint: string;
  bucket: string;
  region: string;
  prefix: string;
}

/** The newest `last`, and the newest of each of so many days and weeks that have a backup. */
export interface Retention {
  last: number;
  daily: number;
  weekly: number;
}

export interface BackupPolicy {
  everySeconds: number;
  keep: Retention;
  /** Null: the deployment's R2 bucket. */
  storage: Bucket | null;
  /** The owner's age key. Null: Rollcall holds one. */
  recipient: string | null;
  /** Since when backups have been wanted. */
  createdAt: number;
}

export const defaultBackupPolicy: Omit<BackupPolicy, "createdAt"> = {
  everySeconds: 3600,
  keep: { last: 24, daily: 7, weekly: 4 },
  storage: null,
  recipient: null,
};

export interface RecoverySettings {
  automatic: boolean;
  maxBackupAgeSeconds: number;
}

export const defaultRecovery: RecoverySettings = { automatic: false, maxBackupAgeSeconds: 86_400 };
