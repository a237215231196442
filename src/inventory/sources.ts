import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { exists, filesUnder, isDirectory, isProgram } from './files.js';
import { addHosts } from './formats/host-pattern.js';
import { readIni } from './formats/ini.js';
import { FIRST_LINE, refuseFence } from './formats/pasted.js';
import { readScript } from './formats/script.js';
import { readYamlInventory } from './formats/yaml-inventory.js';
import { Graph } from './graph.js';
import { errorAt } from './values.js';
import type { Vault } from './vault.js';

const SKIPPED = /^(group_vars|host_vars|vars_plugins)$|\.(pyc|pyo|swp|bak|rpm|md|txt|rst|orig|cfg|retry)$/;
const YAML_START = /^(---|%YAML|\{|- |("[^"]*"|'[^']*'|[^\s=]*[^\s=:])\s*:(\s|$))/;

/** Reads each `-i` in turn. `directories` are where their group_vars and host_vars may be. */
export function readSources(sources: string[], vault: Vault): { graph: Graph; directories: string[] } {
  const graph = new Graph();
  const directories = sources.flatMap((source) => {
    if (isHostList(source)) {
      readHostList(graph, source);
      return [];
    }
    if (!exists(source)) {
      const fix = 'Give -i the path of an inventory file, directory or script; or hosts with commas, as in -i etcd-1,';
      throw errorAt({ file: source }, 'no such inventory', fix);
    }
    const directory = isDirectory(source);
    for (const file of directory ? filesUnder(source, (name) => !SKIPPED.test(name)) : [source]) {
      readFile(graph, file, vault);
    }
    return directory ? source : dirname(source);
  });
  graph.finish();
  return { graph, directories };
}

/** As in Ansible, a comma makes a list of hosts, unless there is a file of that name. */
export function isHostList(source: string): boolean {
  return source.includes(',') && !source.includes('/') && !existsSync(source);
}

function readHostList(graph: Graph, list: string): void {
  const at = { file: '-i' };
  const names = list.split(',').map((name) => name.trim());
  for (const name of names.filter(Boolean)) addHosts(graph, graph.group('ungrouped', at), name, at);
}

function readFile(graph: Graph, file: string, vault: Vault): void {
  if (isProgram(file)) {
    readScript(graph, file);
    return;
  }
  const text = vault.read(file);
  if (/^#! ?\//.test(text)) {
    throw errorAt({ file, line: 1 }, 'is a script, but is not executable', `Run \`chmod +x ${file}\`.`);
  }
  refuseFence(text, file);
  // Content decides, as it does for Ansible: `hosts` may hold YAML, and `hosts.yml` INI.
  const first = FIRST_LINE.exec(text)?.[1] ?? '';
  (YAML_START.test(first) ? readYamlInventory : readIni)(graph, text, file);
}
