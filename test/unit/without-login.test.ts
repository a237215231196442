import { expect } from 'chai';
import { localAccess } from '../../src/model/cluster/access.js';
import { membersIn, statusIn } from '../../src/remote/without-login.js';
import { world } from '../support/world.js';

const MEMBERS = `[{"id":18446744073709551557,"peerURLs":["https://192.0.2.11:2380"],"name":"a,\\"id\\":1","clientURLs":["https://192.0.2.11:2379"]},
{"id":255,"peerURLs":["https://192.0.2.12:2380"],"isLearner":true}]`;

const METRICS = `# TYPE etcd_server_id gauge
etcd_server_id{server_id="ff"} 1
etcd_server_version{server_version="3.6.18"} 1
etcd_server_has_leader 1
etcd_server_is_leader 0
etcd_server_proposals_applied_total 1.2345677e+07
etcd_server_proposals_committed_total 1.2345678e+07
etcd_debugging_mvcc_current_revision 42
etcd_mvcc_db_total_size_in_bytes 2.097152e+06
etcd_mvcc_db_total_size_in_use_in_bytes 16384
`;

describe('asking a member without a login', () => {
  it("reads the peers' member list with no ID rounded", () => {
    const [voter, learner] = membersIn(MEMBERS);
    expect(voter).to.include({ id: 'ffffffffffffffc5', name: 'a,"id":1', learner: false });
    expect(learner).to.deep.equal({
      id: 'ff',
      name: '',
      peerUrls: ['https://192.0.2.12:2380'],
      clientUrls: [],
      learner: true,
    });
  });

  it('reads a status from the metrics, and makes up nothing that they lack', () => {
    expect(statusIn(METRICS, membersIn(MEMBERS), 'c1')).to.include({
      ...{ memberId: 'ff', clusterId: 'c1', version: '3.6.18', isLearner: true, hasLeader: true, leaderId: undefined },
      ...{ raftIndex: 12_345_678, raftAppliedIndex: 12_345_677, revision: 42, dbSize: 2_097_152 },
    });
    expect(() => statusIn(METRICS.replace('has_leader', 'other'), [], 'c1')).to.throw('etcd_server_has_leader');
    expect(() => statusIn(METRICS, [], undefined)).to.throw('cluster ID');
  });

  const accessWith = (settings: object, tls = true) => {
    const { facts } = world({ members: 1, tls });
    Object.assign(facts.hosts[0].etcd.settings, settings);
    return localAccess(facts, facts.hosts[0]);
  };

  it('dials a wildcard peer port at an address in the certificate, and takes metrics from the HTTP port', () => {
    const { withoutLogin } = accessWith({
      'listen-peer-urls': 'https://0.0.0.0:2380',
      'listen-client-http-urls': 'https://0.0.0.0:2382',
    });
    expect(withoutLogin.metricsUrl).to.equal('https://127.0.0.1:2382');
    expect(withoutLogin.peer).to.include({ url: 'https://192.0.2.11:2380', certFile: '/etc/etcd/peer.crt' });
  });

  it("trusts auto-tls's file only where etcd uses it", () => {
    const automatic = { 'auto-tls': 'True', 'peer-auto-tls': 'false', 'data-dir': '/srv/etcd/' };
    expect(accessWith(automatic, false).selfSignedFile).to.equal('/srv/etcd/fixtures/client/cert.pem');
    expect(accessWith(automatic, false).withoutLogin.peer.selfSignedFile).to.equal(undefined);
    expect(accessWith(automatic).selfSignedFile).to.equal(undefined);
  });
});
