/** A command, as a shell needs to know it. */
export interface Completable {
  name: string;
  description: string;
  /** Suggestions for its argument. */
  words: string[];
  /** `values` is unset for a switch, and empty where the value is a file or free text. */
  options: { flags: string[]; description: string; values?: readonly string[] }[];
}

/** Single quotes that all three shells read alike. */
const quoted = (text: string): string => `'${text.replaceAll("'", `'"'"'`)}'`;

function bash(commands: Completable[]): string {
  const cases = commands.flatMap(({ name, words, options }) => [
    ...options.flatMap(({ flags, values }) =>
      values ? [`${flags.map((flag) => `${name}:${flag}:*`).join(' | ')}) words='${values.join(' ')}' ;;`] : [],
    ),
    `${name}:*:-*) words='${options.flatMap(({ flags }) => flags.slice(-1)).join(' ')}' ;;`,
    `${name}:*) words='${words.join(' ')}' ;;`,
  ]);
  return `_quorate() {
  local current=\${COMP_WORDS[COMP_CWORD]} previous=\${COMP_WORDS[COMP_CWORD-1]} words=
  # bash makes three words of --flag=value.
  [[ $previous != = ]] || previous=\${COMP_WORDS[COMP_CWORD-2]}
  current=\${current#=}
  if ((COMP_CWORD == 1)); then
    words='${commands.map(({ name }) => name).join(' ')} --help --version'
  else
    case \${COMP_WORDS[1]}:$previous:$current in
${cases.map((line) => `      ${line}`).join('\n')}
    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$current"))
}
complete -o default -F _quorate quorate
`;
}

function zsh(commands: Completable[]): string {
  const action = (values: readonly string[]): string => (values.length > 0 ? `(${values.join(' ')})` : '_files');
  const cases = commands.map(({ name, words, options }) => {
    const specs = options.flatMap(({ flags, description, values }) =>
      flags.map((flag) => {
        const joiner = flag.startsWith('--') ? '=' : '+';
        return values ? `*${flag}${joiner}[${description}]:value:${action(values)}` : `*${flag}[${description}]`;
      }),
    );
    if (words.length > 0) specs.push(`1::argument:{compadd ${words.join(' ')} || _files}`);
    return `    ${name}) _arguments -s ${specs.map(quoted).join(' \\\n      ')} ;;`;
  });
  return `#compdef quorate
_quorate() {
  local -a subcommands=(${commands.map(({ name, description }) => quoted(`${name}:${description}`)).join('\n    ')})
  if ((CURRENT == 2)); then
    _describe command subcommands
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
${cases.join('\n')}
  esac
}
if [[ $funcstack[1] == _quorate ]]; then _quorate; else compdef _quorate quorate; fi
`;
}

function fish(commands: Completable[]): string {
  const lines = commands.flatMap(({ name, description, words, options }) => {
    const inside = `-n '__fish_seen_subcommand_from ${name}'`;
    return [
      `-n __fish_use_subcommand -f -a ${name} -d ${quoted(description)}`,
      ...(words.length > 0 ? [`${inside} -a '${words.join(' ')}'`] : []),
      ...options.map(({ flags, description, values }) => {
        const names = flags.map((flag) => flag.replace(/^--?/, (dashes) => (dashes === '-' ? '-s ' : '-l ')));
        const value = values?.length ? ` -x -a '${values.join(' ')}'` : values ? ' -r' : '';
        return `${inside} ${names.join(' ')}${value} -d ${quoted(description)}`;
      }),
    ];
  });
  return lines.map((line) => `complete -c quorate ${line}\n`).join('');
}

export const SCRIPTS = { bash, zsh, fish };
