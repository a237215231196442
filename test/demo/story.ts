import type { Cluster, Host, InventorySpec, Lab } from '../lab/index.js';

/** The default export of a file in stories/. The file's name is the story's, and that of its directory in inventory/. */
export interface Story {
  title: string;
  /** A playbook, for `plan` and `apply`. */
  playbook?: string;
  allow?: string[];
  /** Installs a cluster, and breaks it if the story needs that. It must be left with quorum, for the writer. */
  setUp(lab: Lab, say: (text: string) => void): Promise<Scene>;
  /** What happens in the lab, in place of status, plan and apply. */
  tell?(stage: Stage): Promise<void>;
}

export interface Stage {
  lab: Lab;
  cluster: Cluster;
  say(text: string): void;
  /** Shows the command and its output, and gives that output. `into` is shown as the file that it goes to. */
  quorate(args: string[], options?: { exit?: number; into?: string }): Promise<string>;
}

export interface Scene {
  cluster: Cluster;
  inventory: InventorySpec;
  /** The voters at the end. */
  voters: Host[];
}
