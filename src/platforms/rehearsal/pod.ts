import { randomBytes } from 'node:crypto';
import { posix } from 'node:path';
import { present } from '../../model/facts/facts.js';
import { REHEARSAL } from '../../model/facts/rehearsal.js';
import { sh } from '../../remote/quote.js';
import { parseConfig } from '../config/yaml.js';
import { NEEDS_KUBELET } from '../pods.js';
import { isRoot, pointedAtCopies } from './copies.js';
import type { Draft, Runner } from './rehearsal.js';

const LOG_DIRS = `/var/log/pods/*/${REHEARSAL}`;

/** The kubelet stops a pod whose manifest is gone. A later rehearsal must not find this one's log. */
export const FORGET_POD = `rm -rf -- ${LOG_DIRS}`;

/** A second static pod, with the member's image, mounts and command. */
export function podRunner({ etcd, files }: Draft): Runner {
  const copies = pointedAtCopies(files);
  const manifest = present(copies.find(isRoot), 'manifest');
  const { spec, ...rest } = parseConfig(manifest.text, manifest.path).toJS();
  const own = spec.containers.find((container: object) => JSON.stringify(container).includes(REHEARSAL));
  // The member's ports would keep the pod from being admitted, and what it requests could evict another.
  const { ports, resources, livenessProbe, readinessProbe, startupProbe, lifecycle, ...container } = own;
  const pod = {
    ...rest,
    // Labels would let kubeadm take it for a member. Under an old name, it would wait for that pod to be torn down.
    // In a namespace that does not exist, it gets no mirror pod in the API. The kubelet would try to delete that while
    // the member restarts, through an API server that hangs without its etcd, and would start no pod for minutes.
    metadata: { name: `${REHEARSAL}-${randomBytes(3).toString('hex')}`, namespace: REHEARSAL },
    spec: { ...spec, restartPolicy: 'Never', containers: [{ ...container, name: REHEARSAL }] },
  };
  const path = posix.join(posix.dirname(etcd.service), `${REHEARSAL}.yaml`);
  return {
    files: [...copies.filter((file) => !isRoot(file)), { ...manifest, path, text: JSON.stringify(pod) }],
    litter: [],
    check: NEEDS_KUBELET,
    start: ':',
    ended: `[ -n "$(cat ${LOG_DIRS}/*.log 2>/dev/null | head -c 1)" ] && ! (
  for comm in $(grep -lxs etcd /proc/[0-9]*/comm); do
    ! grep -qsF ${REHEARSAL} "\${comm%/comm}/cmdline" "\${comm%/comm}/environ" || exit 0
  done; exit 1)`,
    // Where the container never ran, the kubelet knows why.
    log: `if ls ${LOG_DIRS}/*.log >/dev/null 2>&1; then cut -d' ' -f4- ${LOG_DIRS}/*.log
else journalctl --no-pager -o cat -n 300 -u kubelet -u '*-node' | ${sh`grep -F ${pod.metadata.name}`}; fi`,
  };
}
