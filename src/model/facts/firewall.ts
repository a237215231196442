/** What a host's firewalld or ufw lets in over TCP. */
export interface Firewall {
  kind: 'firewalld' | 'ufw';
  allows: Allowance[];
  /** The zone of firewalld, or for ufw the interface, that each of the host's addresses is in. */
  zones: Record<string, string>;
  /** For an address that `zones` lacks. */
  defaultZone?: string;
}

export interface Allowance {
  /** The first and the last port. */
  ports: [number, number];
  /** An address, a network or an `ipset:NAME`. It is absent where anyone may connect. */
  source?: string;
  /** It is absent where the rule holds on every interface. */
  zone?: string;
}

/** One port that is to be opened. */
export interface Opening {
  port: number;
  source?: string;
  zone?: string;
}
