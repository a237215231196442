// `UPDATE=1 npx mocha test/unit/reference.test.ts` writes docs/reference.md.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'chai';
import { buildProgram } from '../../src/cli/program.js';
import { MEANINGS } from '../../src/inventory/meanings.js';
import { VARIABLES } from '../../src/inventory/variables.js';
import { builtInPlaybooks, loadPlaybook } from '../../src/planner/playbook.js';

const PAGE = join(import.meta.dirname, '../../docs/reference.md');

const INTRODUCTION = `# Reference

This page lists every command, flag, playbook and variable. It is generated from the code. The
[finding codes](findings.md) have a page of their own, and the exit codes are in [Safety](safety.md).`;

const SCOPES = {
  host: 'Variables of a host',
  cluster: 'Variables of the cluster',
  argument: 'Variables of a playbook',
  connection: 'Variables of the connection',
};

const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;

function itemOf({ flags, description, argChoices, mandatory }, label = flags) {
  const notes = [argChoices && ` (${argChoices.join(', ')})`, mandatory && '; required'].filter(Boolean);
  return `- \`${label}\`: ${description}${notes.join('')}.`;
}

function commandsText() {
  const { commands } = buildProgram(() => {});
  const isIn = (name, { flags }) =>
    commands.find((each) => each.name() === name).options.some((each) => each.flags === flags);
  const common = commands[0].options.filter((option) => isIn('discover', option) || isIn('inventory', option));
  const sections = commands.flatMap((command) => {
    const items = [
      ...command.registeredArguments.map((argument) => itemOf(argument, argument.name())),
      ...command.options
        .filter(({ flags }) => !common.some((each) => each.flags === flags))
        .map((option) => itemOf(option)),
    ];
    const usage = `\`quorate ${command.name()} ${command.usage()}\``;
    return [`### ${command.name()}`, usage, sentence(command.description()), items.join('\n')];
  });
  const intro = 'Every command that reads an inventory takes these flags. `discover` takes all but `-i`.';
  return ['## Commands', intro, common.map((option) => itemOf(option)).join('\n'), ...sections];
}

function playbooksText() {
  const items = builtInPlaybooks().map((name) => `- \`${name}\`: ${loadPlaybook(name).name}.`);
  return [
    '## Playbooks',
    'Give one to `plan` or `apply`. [Playbooks](playbooks.md) says more of each.',
    items.join('\n'),
  ];
}

function variablesText() {
  const formOf = ({ type, description, enum: words }) =>
    words || type !== 'string' ? ` Its value is ${description}.` : '';
  const item = ({ name, aliases, schema }) => {
    const also = aliases ? ` Also read as ${aliases.map((alias) => `\`${alias}\``).join(', ')}.` : '';
    return `- \`${name}\`: ${MEANINGS[name]}${formOf(schema)}${also}`;
  };
  return Object.entries(SCOPES).flatMap(([scope, heading]) => [
    `## ${heading}`,
    VARIABLES.filter((variable) => variable.scope === scope)
      .map(item)
      .join('\n'),
  ]);
}

describe('the reference', () => {
  it('has a meaning for every variable, and for no other', () => {
    expect(Object.keys(MEANINGS)).to.deep.equal(VARIABLES.map(({ name }) => name));
  });

  it('is what the code says', () => {
    const parts = [INTRODUCTION, ...commandsText(), ...playbooksText(), ...variablesText()];
    const page = `${parts.filter(Boolean).join('\n\n')}\n`;
    if (process.env.UPDATE === '1') writeFileSync(PAGE, page);
    expect(readFileSync(PAGE, 'utf8'), 'docs/reference.md is out of date: run with UPDATE=1').to.equal(page);
  });
});
