import { dirname, resolve } from 'node:path';
import { groupsOf, type Host, hostsOf } from './graph.js';
import type { Inventory } from './inventory.js';
import { Jinja, type Path, TemplateError, UndefinedVariable } from './jinja/engine.js';
import { descend } from './jinja/filters.js';
import { LIMITS } from './limits.js';
import { byCodePoint, errorAt, type Mapping, mapLeaves, type Setting, Unsafe, type Value, Vaulted } from './values.js';

const TEMPLATE = /\{[{%#]/;

/** Evaluates templates and vault values, and only those that it is asked for or that they refer to. */
export class Evaluator {
  private jinja: Jinja | undefined;
  private groups: Mapping | undefined;
  private readonly known = new Map<Host, Map<string, Value | UndefinedVariable>>();
  /** Templates that read nothing of their own host, such as a list made from a whole group. */
  private readonly shared = new Map<string, Value>();
  private readonly underWay: [Host, string][] = [];

  constructor(private readonly inventory: Inventory) {}

  evaluate(host: Host, name: string, setting: Setting, secret = false): Value {
    try {
      return this.expand(host, setting);
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      if (secret) {
        // The cause would quote the template, which may be the password itself.
        const fix =
          'Define each variable that it uses. If the password itself holds `{{`, `{%` or `{#`, tag it `!unsafe`.';
        throw errorAt(setting.at, `${name} of ${host.name} cannot be evaluated as a template`, fix);
      }
      const fix =
        error instanceof UndefinedVariable
          ? `Define it, or give ${name} a plain value. Ansible's facts and the defaults of its roles are not known here.`
          : `Correct the template, or give ${name} a plain value.`;
      throw errorAt(setting.at, `${name} of ${host.name} cannot be evaluated: ${error.message}`, fix);
    }
  }

  private expand(host: Host, { value, at }: Setting): Value {
    return mapLeaves(value, (leaf) => {
      if (leaf instanceof Vaulted) return this.inventory.vault.decrypt(leaf.text, at);
      if (leaf instanceof Unsafe) return leaf.text;
      if (typeof leaf === 'string' && TEMPLATE.test(leaf)) return this.render(host, leaf);
      return typeof leaf === 'bigint' ? String(leaf) : (leaf as Value);
    });
  }

  private render(host: Host, template: string): Value {
    const shared = this.shared.get(template);
    if (shared !== undefined) return shared;
    this.jinja ??= new Jinja();
    let personal = false;
    const value = this.jinja.render(template, (path) => {
      personal ||= path[0] !== 'groups' && path[0] !== 'hostvars';
      return this.lookUp(host, path);
    });
    if (!personal) this.shared.set(template, value);
    return value;
  }

  private lookUp(host: Host, [name, ...rest]: Path): Value | undefined {
    if (name !== 'hostvars') return descend(this.variable(host, String(name)), rest);
    if (rest.length < 2) throw new TemplateError('hostvars needs a host and a variable, as in hostvars[name].ip');
    const other = this.inventory.graph.hosts.get(String(rest[0]));
    return other && this.lookUp(other, rest.slice(1));
  }

  private variable(host: Host, name: string): Value | undefined {
    const magic = this.magic(host, name);
    if (magic !== undefined) return magic;
    const setting = this.inventory.setting(host, name);
    if (!setting) return name === 'ansible_host' ? host.name : undefined;
    // What typing would respell, such as 1234567890123e45 or 0123, is an ID or a version and not a quantity.
    const { text } = setting;
    if (typeof setting.value === 'number' && text && text !== String(setting.value) && !text.includes('_')) return text;

    const known = this.known.get(host) ?? new Map<string, Value | UndefinedVariable>();
    this.known.set(host, known);
    if (!known.has(name)) known.set(name, this.follow(host, name, setting));
    const value = known.get(name);
    if (value instanceof UndefinedVariable) throw value;
    return value;
  }

  private follow(host: Host, name: string, setting: Setting): Value | UndefinedVariable {
    if (this.underWay.some(([otherHost, other]) => otherHost === host && other === name)) {
      throw new TemplateError(`${name} refers to itself`);
    }
    if (this.underWay.length >= LIMITS.templateDepth) {
      throw new TemplateError(`variables refer to variables more than ${LIMITS.templateDepth} deep`);
    }
    this.underWay.push([host, name]);
    try {
      return this.expand(host, setting);
    } catch (error) {
      if (error instanceof UndefinedVariable) return error;
      throw error;
    } finally {
      this.underWay.pop();
    }
  }

  private magic(host: Host, name: string): Value | undefined {
    switch (name) {
      case 'inventory_hostname':
        return host.name;
      case 'inventory_hostname_short':
        return /^[\d.]+$/.test(host.name) ? host.name : host.name.split('.')[0];
      case 'inventory_file':
        return resolve(host.source);
      case 'inventory_dir':
        return dirname(resolve(host.source));
      case 'group_names':
        return groupsOf(host)
          .slice(1)
          .map((group) => group.name)
          .sort(byCodePoint);
      case 'groups':
        this.groups ??= Object.fromEntries(
          [...this.inventory.graph.groups].map(([key, group]) => [key, hostsOf(group).map((each) => each.name)]),
        );
        return this.groups;
      default:
        return undefined;
    }
  }
}
