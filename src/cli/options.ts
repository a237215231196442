import type { Risk } from '../model/plan.js';

export interface CommonFlags {
  inventory?: string[];
  extraVars?: string[];
  user?: string;
  become?: boolean;
  askBecomePass?: boolean;
  privateKey?: string;
  sshCommonArgs?: string;
  vaultPasswordFile?: string;
  verbose?: number;
  facts?: string;
  limit?: string;
  /** Only `status` and `doctor` get more than one. */
  cluster?: string[];
}

export interface StatusFlags extends CommonFlags {
  json?: boolean;
  format?: 'text' | 'json' | 'prometheus';
  deep?: boolean;
}

export interface PlanFlags extends CommonFlags {
  format?: 'text' | 'json' | 'markdown';
  diff?: boolean;
  out?: string;
  detailedExitcode?: boolean;
}

export interface ApplyFlags extends CommonFlags {
  format?: 'text' | 'json';
  yes?: boolean;
  allow?: Risk[];
  plan?: string;
  check?: boolean;
  diff?: boolean;
}
