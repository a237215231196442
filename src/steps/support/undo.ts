import { posix } from 'node:path';
import { messageOf } from '../../model/errors.js';
import { listed, unique } from '../../model/words.js';
import { must } from '../../remote/commands.js';
import type { Fleet } from '../../remote/fleet.js';
import { sh } from '../../remote/quote.js';

/** How to take back the staging of one joiner, from its first step until its rehearsal has passed. */
export class Undo {
  private joiner: string | undefined;
  private entries: { host: string; script: string }[] = [];
  private exceptions: string[] = [];

  constructor(private readonly fleet: Fleet) {}

  open(joiner: string): void {
    if (joiner !== this.joiner) this.close();
    this.joiner = joiner;
  }

  close(): void {
    [this.joiner, this.entries, this.exceptions] = [undefined, [], []];
  }

  /** `host` may be another than the joiner, as some installers keep copies of its certificates on all members. */
  add(host: string, script: string): void {
    if (this.joiner) this.entries.push({ host, script });
  }

  /** Something that stays as it is now. `what` follows ", except that ". */
  except(what: string): void {
    this.exceptions.push(what);
  }

  /** Notes whether these paths and accounts exist, and the owners and modes of the paths, before they are changed. */
  async remember(host: string, paths: string[], owners: string[] = []): Promise<void> {
    if (!this.joiner) return;
    const all = unique(paths.flatMap(fromTheTop));
    const accounts = owners.map((owner) => owner.split(':').filter(Boolean));
    const groups = unique(accounts.map(([user, group = user]) => group));
    const users = unique(accounts.map(([user]) => user));
    const script = sh`for g in ${groups}; do getent group "$g" >/dev/null && echo has || echo; done
for u in ${users}; do id -u -- "$u" 2>/dev/null || echo; done
for p in ${all}; do stat -L -c '%u:%g %a' -- "$p" 2>/dev/null || { [ -L "$p" ] && echo link; } || echo; done`;
    const answers = (await must(await this.fleet.shell(host), 'look at its files', script)).split('\n');
    for (const group of groups)
      if (!answers.shift()) this.add(host, sh`! getent group ${group} >/dev/null || groupdel -- ${group}`);
    for (const user of users)
      if (!answers.shift()) this.add(host, sh`! id -u -- ${user} >/dev/null 2>&1 || userdel -- ${user}`);
    for (const path of all) {
      const [owner, mode] = answers.shift()?.split(' ') ?? [];
      if (!owner) this.add(host, sh`rm -df -- ${path}`);
      else if (mode)
        this.add(
          host,
          sh`[ "$(stat -L -c '%u:%g %a' -- ${path})" = ${`${owner} ${mode}`} ] || { chown -- ${owner} ${path} && chmod -- ${mode} ${path}; }`,
        );
    }
  }

  /** Takes everything back, the latest first, and says how that went. */
  async run(): Promise<string> {
    const { joiner, exceptions } = this;
    const entries = this.entries.reverse();
    this.close();
    const failures: string[] = [];
    for (const host of unique(entries.map((entry) => entry.host))) {
      const scripts = entries.filter((entry) => entry.host === host).map(({ script }) => `{ ${script}\n} || failed=1`);
      try {
        const script = ['failed=0', ...scripts, '[ $failed = 0 ]'].join('\n');
        await must(await this.fleet.shell(host), 'put everything back', script);
      } catch (error) {
        failures.push(messageOf(error));
      }
      this.fleet.forget(host);
    }
    if (failures.length > 0 || !joiner) return failures.join('\n');
    return `${joiner} is as it was${exceptions.length > 0 ? `, except that ${listed(exceptions)}` : ''}.`;
  }
}

/** A path, after the directories above it. */
function fromTheTop(path: string): string[] {
  return path === '/' || path === '.' ? [] : [...fromTheTop(posix.dirname(path)), path];
}
