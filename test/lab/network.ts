import { run } from './process.js';

// Ranges set aside for documentation, so that they never shadow a real network.
const SUBNETS = ['192.0.2', '198.51.100', '203.0.113'];

export interface NetworkOptions {
  /** How many IPv4 subnets every host is on. */
  networks?: 1 | 2 | 3;
  ipv6?: boolean;
}

/** One bridge in a namespace that has no route to anywhere else. Hosts are told apart by their last number. */
export class Network {
  constructor(
    private readonly namespace: string,
    private readonly options: NetworkOptions,
  ) {}

  addresses(number: number): string[] {
    const ipv4 = SUBNETS.slice(0, this.options.networks ?? 1).map((subnet) => `${subnet}.${number}`);
    return this.options.ipv6 ? [...ipv4, `2001:db8::${number}`] : ipv4;
  }

  prefixes(number: number): string[] {
    return this.addresses(number).map((address) => `${address}/${address.includes(':') ? 64 : 24}`);
  }

  /** Follows the address, so that the neighbours' ARP caches stay right when a host is replaced. */
  mac(number: number): string {
    return `02:00:00:00:00:${number.toString(16).padStart(2, '0')}`;
  }

  numberOf(ip: string): number {
    const number = Number(ip.split('.')[3]);
    if (ip !== this.addresses(number)[0] || number < 2 || number > 254) {
      throw new Error(`${ip} is not a host address in ${SUBNETS[0]}.0/24`);
    }
    return number;
  }

  async create(): Promise<void> {
    await run('ip', ['netns', 'add', this.namespace]);
    await this.ip(
      'link set lo up',
      `link add br0 address ${this.mac(1)} type bridge mcast_snooping 0`,
      // Without a port that is always up, the bridge would lose its carrier along with the last host.
      'link add anchor0 master br0 up type veth peer name anchor1',
      'link set anchor1 up',
      ...this.prefixes(1).map((prefix) => `address add ${prefix} dev br0 nodad`),
      'link set br0 up',
    );
  }

  async ip(...commands: string[]): Promise<void> {
    await run('ip', ['-netns', this.namespace, '-batch', '-'], { input: `${commands.join('\n')}\n` });
  }

  /** Rules live on the bridge, so hosts cannot see them, and they outlast a reboot. */
  async partition(a: string[], b: string[]): Promise<void> {
    const drop = (from: string[], to: string[]) => `iifname { ${from} } oifname { ${to} } drop`;
    await this.nft(`table bridge lab {
      chain cut { type filter hook forward priority 0; ${drop(a, b)}; ${drop(b, a)}; }
    }`);
  }

  async heal(): Promise<void> {
    await this.nft('flush ruleset');
  }

  private async nft(input: string): Promise<void> {
    await run('ip', ['netns', 'exec', this.namespace, 'nft', '-f', '-'], { input: `${input}\n` });
  }
}
