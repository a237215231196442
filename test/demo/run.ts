// npm run demo [-- NAME] [--offline | --record]: plays a story in a lab, or plans it from its shipped facts.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import colours from 'picocolors';
import { join } from 'shlex';
import { type Lab, LabUnavailable, withLab } from '../lab/index.js';
import { renderInventory } from '../lab/inventory.js';
import { checked } from '../lab/process.js';
import type { Scene, Story } from './story.js';

const CLI = `${process.cwd()}/dist/src/cli/main.js`;
const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { offline: { type: 'boolean' }, record: { type: 'boolean' } },
});
const [name = 'scaleup'] = positionals;
const names = readdirSync(`${import.meta.dirname}/stories`).map((file) => file.replace(/\.ts$/, ''));
if (!names.includes(name)) {
  console.error(`There is no story "${name}". The stories are: ${names.join(', ')}`);
  process.exit(1);
}
const story: Story = (await import(`./stories/${name}.js`)).default;
const playbook = story.playbook ? [story.playbook] : [];
const shipped = `inventory/${name}`;

const say = (text: string): void => console.log(colours.cyan(`\n# ${text}`));

/** Runs quorate on this terminal, as the lab's operator if there is a lab. */
async function quorate(args: string[], lab?: Lab): Promise<void> {
  console.log(colours.bold(`\n$ quorate ${args.join(' ')}`));
  const { TERM, NO_COLOR } = process.env;
  const child = lab
    ? spawn('/bin/sh', lab.asOperator(process.execPath, [CLI, ...args]), {
        stdio: 'inherit',
        cwd: lab.dir,
        env: { ...lab.environment, TERM, NO_COLOR },
      })
    : spawn(process.execPath, [CLI, ...args], { stdio: 'inherit' });
  const [code] = await once(child, 'exit');
  if (code !== 0 && !(args[0] === 'status' && code === 2)) throw new Error(`quorate ${args[0]} exited with ${code}`);
}

/** The inventory without the lab's key and ssh_config. */
function portable(lab: Lab, { inventory }: Scene): string {
  const vars = { ansible_ssh_private_key_file: undefined, ansible_ssh_common_args: undefined, ...inventory.vars };
  return renderInventory({ ...inventory, vars }, lab.ssh);
}

/** Runs quorate for a story that reads what it prints. */
async function quoted(lab: Lab, args: string[], { exit = 0, into = '' } = {}): Promise<string> {
  console.log(colours.bold(`\n$ quorate ${join(args)}${into && ` | tee ${into}`}`));
  const { child, done } = lab.spawnQuorate(args, { env: { COLUMNS: String(process.stdout.columns ?? 80) } });
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (text) => process.stdout.write(text));
  const { code, stdout } = await done;
  if (code !== exit) throw new Error(`quorate ${args[0]} exited with ${code}`);
  return stdout;
}

async function converge(lab: Lab, scene: Scene): Promise<void> {
  lab.file('hosts.ini', renderInventory(scene.inventory, lab.ssh));
  say('The inventory');
  console.log(portable(lab, scene).trimEnd());
  await quorate(['status', '-i', 'hosts.ini'], lab);
  await quorate(['plan', ...playbook, '-i', 'hosts.ini'], lab);
  const allow = story.allow ? ['--allow', story.allow.join()] : [];
  await quorate(['apply', ...playbook, '-i', 'hosts.ini', '--yes', ...allow], lab);
  await quorate(['status', '-i', 'hosts.ini'], lab);
}

async function play(lab: Lab, scene: Scene): Promise<void> {
  const { cluster, voters } = scene;
  say('A client now writes every 20 ms, until the end');
  const writer = await cluster.startWriter(20);
  if (story.tell) await story.tell({ lab, cluster, say, quorate: (args, options) => quoted(lab, args, options) });
  else await converge(lab, scene);

  say('What etcdctl and the client say');
  await cluster.assertHealthy(voters);
  console.log(await cluster.etcdctl(['member', 'list']));
  const { acknowledged, failed, lost, longestGapMs } = await writer.stop();
  console.log(`${acknowledged} writes, ${failed} failed, ${lost} lost; the longest gap was ${longestGapMs} ms`);
  if (lost > 0) process.exitCode = 1;
}

async function record(lab: Lab, scene: Scene): Promise<void> {
  const facts = checked('quorate facts', await lab.quorate(['facts', '-i', lab.inventory(scene.inventory)]));
  mkdirSync(shipped, { recursive: true });
  writeFileSync(`${shipped}/hosts`, `# ${story.title}\n\n${portable(lab, scene)}`);
  writeFileSync(`${shipped}/facts.json`, facts.replaceAll(lab.dir, '~/.ssh'));
  say(`Recorded ${shipped}`);
}

async function planOffline(): Promise<void> {
  say(`Planning from facts that were recorded in a lab, for ${shipped}/hosts`);
  console.log(readFileSync(`${shipped}/hosts`, 'utf8').trimEnd());
  const files = ['-i', `${shipped}/hosts`, '--facts', `${shipped}/facts.json`];
  await quorate(['status', ...files]);
  await quorate(['plan', ...playbook, ...files]);
}

say(story.title);
try {
  if (values.offline) await planOffline();
  else {
    await withLab(async (lab) => {
      await (values.record ? record : play)(lab, await story.setUp(lab, say));
      say('Removing the lab');
    });
  }
} catch (error) {
  if (!(error instanceof LabUnavailable) || values.record) throw error;
  say(`No lab can run here: ${error.message}`);
  await planOffline();
}
