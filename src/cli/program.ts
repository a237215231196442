import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import manifest from '../../package.json' with { type: 'json' };
import { RISKS } from '../model/plan.js';

const collect = (value: string, all: string[] = []): string[] => [...all, value];

function risks(value: string, all: string[] = []): string[] {
  const named = value.split(',').map((risk) => risk.trim());
  const unknown = named.find((risk) => !RISKS.some((each) => each === risk));
  if (unknown !== undefined) throw new InvalidArgumentError(`The risks are ${RISKS.join(', ')}.`);
  return [...all, ...named];
}

function once(value: string, earlier?: string): string {
  if (earlier !== undefined) throw new InvalidArgumentError('Give it once, with commas between the terms.');
  return value;
}

function groups(value: string, all: string[] = []): string[] {
  const named = value.split(',').map((group) => group.trim());
  if (named.includes('')) throw new InvalidArgumentError('Name a group of the inventory, or several with commas.');
  return [...new Set([...all, ...named])];
}

function oneGroup(value: string, earlier?: string[]): string[] {
  const all = groups(value, earlier);
  if (all.length > 1) throw new InvalidArgumentError('Only status and doctor take several clusters.');
  return all;
}

function days(value: string): number {
  if (!/^[1-9]\d{0,4}$/.test(value)) throw new InvalidArgumentError('It must be a whole number from 1 to 99999.');
  return Number(value);
}

/** Each command's module is loaded only when it runs, which keeps --help quick. */
export function buildProgram(exitWith: (code: number) => void): Command {
  const program = new Command('quorate')
    .description('Make an etcd cluster match an Ansible inventory.')
    .version(manifest.version, '--version', 'print the version')
    .showHelpAfterError('Run it with --help for the usage.')
    .exitOverride();

  const withLogin = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option('-e, --extra-vars <vars>', 'K=V, JSON or @FILE; may be repeated', collect)
      .option('-u, --user <name>', 'the SSH user')
      .option('-b, --become', 'use sudo (the default for any user but root)')
      .option('-K, --ask-become-pass', 'ask for the sudo password')
      .option('--private-key <file>', 'the SSH key')
      .option('--ssh-common-args <args>', 'options for ssh, such as "-J bastion"')
      .option('--vault-password-file <file>', 'the Ansible Vault password')
      .option(
        '-v, --verbose',
        'say more: -v reasons, -vv diffs, -vvv each command',
        (_, level: number = 0) => level + 1,
      );
  const withInventory = (name: string, description: string): Command =>
    withLogin(name, description).option(
      '-i, --inventory <path>',
      'an inventory file, directory or script, or hosts with commas; may be repeated',
      collect,
    );
  const onCluster = (name: string, description: string): Command =>
    withInventory(name, description).option('--cluster <group>', 'only the hosts of this group count', oneGroup);
  const onClusters = (name: string, description: string): Command =>
    withInventory(name, description).option(
      '--cluster <groups>',
      'only the hosts of this group count; several, with commas, get a line each',
      groups,
    );
  const offline = ['--facts <file>', 'work from the output of `quorate facts`, and contact no host'] as const;
  const playbook = ['[playbook]', 'a built-in name or a path (default: converge)'] as const;
  const limit = ['-l, --limit <pattern>', 'for rolling playbooks: act on these hosts only', once] as const;
  const diff = ['--diff', 'show the changes to config files'] as const;

  onClusters('status', "show each member's verdict and the cluster's health")
    .addOption(new Option('--format <format>', 'how to print it').choices(['text', 'json', 'prometheus']))
    .addOption(new Option('--json', 'the same as --format json').conflicts('format'))
    .addOption(new Option('--deep', "also compare the members' key-value hashes").conflicts('facts'))
    .option(...offline)
    .action(async (options) => exitWith(await (await import('./commands/status.js')).status(options)));

  onClusters('doctor', 'measure the members for a few seconds, and say what is wrong')
    .option('--json', 'print JSON')
    .option('--window <seconds>', 'for how long to watch (default: 5)', Number)
    .action(async (options) => exitWith(await (await import('./commands/doctor.js')).doctor(options)));

  onCluster('plan', 'show what apply would do, and change nothing')
    .argument(...playbook)
    .addOption(new Option('--format <format>', 'how to print it').choices(['text', 'json', 'markdown']))
    .option(...diff)
    .option(...limit)
    .option('--out <file>', 'save it for `apply --plan`')
    .option('--detailed-exitcode', 'exit 2 if changes are pending')
    .option(...offline)
    .action(async (name, options) => exitWith(await (await import('./commands/plan.js')).plan(name, options)));

  onCluster('apply', 'plan, confirm, and carry the plan out')
    .argument(...playbook)
    .option('-y, --yes', 'do not ask; this allows no risk')
    .option('--allow <risks>', `accept risks: ${RISKS.join(', ')}`, risks)
    .option('--plan <file>', 'apply a saved plan, unless it is stale')
    .option(...limit)
    .addOption(new Option('--format <format>', 'how to print the outcome').choices(['text', 'json']))
    .option('-C, --check', 'only plan')
    .option(...diff)
    .action(async (name, options) => exitWith(await (await import('./commands/apply.js')).apply(name, options)));

  onCluster('history', 'show who applied what and when, as the hosts recorded it')
    .option('--json', 'print JSON')
    .action(async (options) => exitWith(await (await import('./commands/history.js')).history(options)));

  withLogin('discover', "print an inventory of a host's cluster")
    .argument('<host...>', "a member's host, and any others that its members cannot lead to")
    .action(async (hosts, options) =>
      exitWith(await (await import('./commands/discover.js')).discover(hosts, options)),
    );

  onCluster('etcdctl', "run a member's etcdctl, with endpoints and credentials")
    .usage('[options] -- <args...>')
    .argument('<args...>', "etcdctl's arguments, after --")
    .option('--member <host>', "ask only this host's member")
    .showHelpAfterError("Put -- before etcdctl's arguments, as in: quorate etcdctl -i hosts -- member list -w table")
    .action(async (args, options) => exitWith(await (await import('./commands/etcdctl.js')).etcdctl(args, options)));

  onCluster('cert', 'issue a client certificate')
    .argument('<name>', "its common name, which is etcd's user")
    .requiredOption('--out <dir>', 'where to write it, its key and the CA')
    .option('--days <days>', 'how long it is valid (default: etcd_cert_days)', days)
    .action(async (name, options) => exitWith(await (await import('./commands/cert.js')).cert(name, options)));

  onCluster('facts', 'print what quorate finds on the hosts, as JSON with no secrets').action(async (options) =>
    exitWith(await (await import('./commands/facts.js')).facts(options)),
  );

  withInventory('inventory', 'print the inventory as ansible-inventory does')
    .requiredOption('--list', 'as JSON')
    .action(async (options) => exitWith(await (await import('./commands/inventory.js')).inventory(options)));

  program
    .command('snapshot')
    .description('check a snapshot file, and show what it holds')
    .argument('<file>', 'on this machine')
    .option('--json', 'print JSON')
    .action(async (file, options) => exitWith(await (await import('./commands/snapshot.js')).snapshot(file, options)));

  program
    .command('playbooks')
    .description('list the built-in playbooks')
    .action(async () => exitWith((await import('./commands/playbooks.js')).playbooks()));

  program
    .command('completion')
    .description('print a completion script, as in: source <(quorate completion bash)')
    .addArgument(new Argument('<shell>', 'the shell').choices(['bash', 'zsh', 'fish']))
    .action(async (shell) => exitWith((await import('./commands/completion.js')).completion(program, shell)));

  return program;
}
