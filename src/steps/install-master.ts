import { addressNear } from '../model/cluster/address.js';
import { hostFacts } from '../model/facts/facts.js';
import { clientFor } from '../model/tls/daemons.js';
import { renamed, unique } from '../model/words.js';
import { clientOf } from './edit-client.js';
import { type Command, runAndWait } from './run-command.js';
import type { StepKind } from './step.js';

interface InstallMaster extends Command {
  /** The master that the new one is expected to be laid out like. */
  like: { host: string; client: string };
}

/** Runs the platform's own installer for a host in `new_masters`. */
export const installMaster: StepKind<InstallMaster> = {
  kind: 'install-master',
  sign: '+',
  describe: ({ run, on }) => `install the master${on === 'operator' ? ', from this machine' : ''}: ${run.trim()}`,

  simulate({ host, like }, facts) {
    const machine = hostFacts(facts, host);
    const model = clientOf(facts, like);
    const addresses = hostFacts(facts, like.host).addresses.map(({ ip }) => [ip, addressNear(machine, [ip]) ?? ip]);
    const handle = Object.entries(model.handle).map(([key, value]) => [
      key,
      renamed(value, Object.fromEntries(addresses)),
    ]);
    const client = { ...clientFor(model, like.host, host), active: true, handle: Object.fromEntries(handle) };
    machine.clients = [client];
    // Nothing is known of the certificates that the installer starts it with.
    machine.owed[client.name] = Object.fromEntries(unique([client.caFile, client.certFile]).map((path) => [path, []]));
    delete machine.unrecognisedClient;
    // It also sets up whatever runs the other masters' pods.
    const { etcd } = hostFacts(facts, like.host);
    if (machine.kubelet === undefined || etcd?.platform !== 'static-pod') return;
    machine.kubelet = 'running';
    for (const path of etcd.needs) machine.programs[path] ??= null;
  },

  run: runAndWait,
};
