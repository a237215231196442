const KEPT_LINES = 40;

/** What a master's log says, at level DEBUG1. Its exit code tells nothing apart, and its clients are given no reasons. */
export class MasterLog {
  /** The last warnings and errors, of ssh and of its proxy. */
  readonly complaints: string[] = [];
  /** The key files, and the comments of the agent's keys, that were offered to the host. */
  readonly offered: string[] = [];
  /** The type and fingerprint of the host's key, once it has shown one. */
  hostKey: string | undefined;
  /** A key that came with a certificate. */
  certificateOffered: string | undefined;
  /** A key that the host would take, and that could not sign. */
  lockedKey: string | undefined;
  /** The host accepted one way of logging in, and demands another too. */
  wantsMore = false;
  /** What the host or a jump host has asked, and nobody could answer. */
  unanswered: string | undefined;
  private dialling: string | undefined;
  private readonly targetOfChannel = new Map<string, string>();
  private readonly reasons = new Map<string, string>();

  add(line: string): 'host-key-shown' | undefined {
    const hostKey = /^debug1: Server host (?:key|certificate): (\S+ [^\s,]+)/.exec(line)?.[1];
    if (hostKey) {
      this.hostKey = hostKey;
      return 'host-key-shown';
    }
    this.followLogin(line);
    this.followTunnels(line);
    if (/^(debug\d|OpenSSH_|Authenticated |Transferred|Bytes per second|@@@)/.test(line) || !line.trim())
      return undefined;
    if (this.complaints.push(line.trim()) > KEPT_LINES) this.complaints.shift();
    return undefined;
  }

  whyNotOpened(address: string, port: number): string | undefined {
    return this.reasons.get(`${address}:${port}`);
  }

  private followLogin(line: string): void {
    const [, offered, type] = /^debug1: Offering public key: (.*?) (\S+) SHA256:/.exec(line) ?? [];
    if (offered) this.offered.push(offered);
    if (type?.endsWith('-CERT')) this.certificateOffered ??= offered;
    if (line.startsWith('debug1: Server accepts key')) this.lockedKey ??= this.offered.at(-1);
    if (line.includes('with partial success')) {
      this.wantsMore = true;
      this.lockedKey = undefined;
    }
  }

  /** A failure names only the channel. The channel's target stands in the line before the one that makes it. */
  private followTunnels(line: string): void {
    this.dialling = /channel_connect_stdio_fwd:? (\S+)/.exec(line)?.[1] ?? this.dialling;
    const made = /channel (\d+): new .*\[stdio-forward\]/.exec(line)?.[1];
    if (made && this.dialling) this.targetOfChannel.set(made, this.dialling);
    const [, failed, reason] = /^channel (\d+): open failed: (.*)/.exec(line) ?? [];
    const target = failed && this.targetOfChannel.get(failed);
    if (target && reason) this.reasons.set(target, reason);
  }
}
