import { unique } from '../model/words.js';
import type { Survey } from '../platforms/survey.js';

/** Only the lines with the endpoints, as the same files may hold a key. */
export const CALICO_SURVEY = `say calico; grep -hsiE 'etcd_?endpoints' /etc/cni/net.d/*.conflist /etc/cni/net.d/*.conf /etc/calico/calicoctl.cfg`;

/** The members that Calico knows, where it keeps its data in etcd. */
export function calicoEndpointsIn(survey: Survey): string[] | undefined {
  const lists = [...survey.text('calico').matchAll(/^[^#\n]*?etcd_?endpoints"?\s*:\s*["']?([^"'\n]*)/gim)];
  const urls = lists.flatMap(([, list = '']) => list.split(',').map((url) => url.trim()));
  const plain = unique(urls.filter((url) => /^https?:\/\/[\w.:[\]-]+\/?$/.test(url)));
  return plain.length > 0 ? plain : undefined;
}
