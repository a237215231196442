import type { Risk } from '../model/plan.js';

export interface CommonOptions {
  inventory?: string[];
  extraVars?: string[];
  user?: string;
  become?: boolean;
  askBecomePass?: boolean;
  privateKey?: string;
  vaultPasswordFile?: string;
  verbose?: number;
  facts?: string;
}

export interface StatusOptions extends CommonOptions {
  json?: boolean;
  deep?: boolean;
}

export interface PlanOptions extends CommonOptions {
  format?: 'text' | 'json' | 'markdown';
  diff?: boolean;
  out?: string;
  detailedExitcode?: boolean;
}

export interface ApplyOptions extends CommonOptions {
  yes?: boolean;
  allow?: Risk[];
  plan?: string;
  check?: boolean;
  diff?: boolean;
}
