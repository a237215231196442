/**
 * How a script gets to a root sh. sshd hands its command to the login shell, which may be csh or fish, so the command
 * is one fixed line without backslashes or exclamation marks, and the script follows on standard input.
 */

import { sh } from '../quote.js';

/** Printed on both streams once the root shell runs. What comes before it is a banner, or sudo's. */
export const READY = 'quorate-ready\n';
export const PASSWORD_PROMPT = 'quorate-sudo-password';
/** Captures the host's own address from $SSH_CONNECTION. */
export const REACHED_AT = /quorate-at \S+ \d+ ([^\s%]+)/;

const PATH = '/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/bin';

/** Reads exactly the script, so that the rest of the input is the script's own. One that was cut short never runs. */
const READER = [
  `export LC_ALL=C PATH=${PATH}:$PATH`,
  // The quotes split the marker, so that a sudo error which repeats this command is not mistaken for it.
  'echo quorate-"ready"',
  'echo quorate-"ready" >&2',
  'while read -r quorate_size',
  'do quorate_script=$(dd bs=$quorate_size count=1 iflag=fullblock status=none) || exit',
  '[ ${#quorate_script} = $quorate_size ] || exit',
  'eval "$quorate_script"',
  'exit',
  'done',
].join('; ');

export interface Escalation {
  become: boolean;
  password: string | undefined;
  /** For sudo's `requiretty`. */
  terminal: boolean;
}

export function launchCommand({ become, password, terminal }: Escalation): string {
  const sudo = `exec sudo -H ${password === undefined ? '-n' : `-S -p ${PASSWORD_PROMPT}`} sh -c "$QUORATE_READER"`;
  // script(1) gives sudo a terminal to find, while the data goes round it: a terminal would garble binary data.
  // RHEL 7's script exits as soon as its own input ends, so it gets a pipe that it holds open itself.
  const escalate = terminal
    ? '{ exec 3<&0; : | SHELL=/bin/sh script -qec "$QUORATE_SUDO <&3 >&4 2>&5" /dev/null 4>&1 5>&2 0<>/proc/self/fd/0 >/dev/null; exit; }'
    : 'eval "$QUORATE_SUDO"';
  const steps = [
    `export LC_ALL=C PATH=$PATH:${PATH}`,
    'echo quorate-at $SSH_CONNECTION',
    ...(become ? [`[ "$(id -u)" = 0 ] || ${escalate}`] : []),
    'eval "$QUORATE_READER"',
  ];
  return `env 'QUORATE_READER=${READER}' 'QUORATE_SUDO=${sudo}' sh -c '${steps.join('; ')}'`;
}

/** A script as the reader takes it: its size in bytes on one line, then its text. */
export function frame(script: string): string {
  // The last character keeps $(...) from dropping newlines.
  const body = `${script}\n#`;
  return `${Buffer.byteLength(body)}\n${body}`;
}

/** Runs a script without input, and goes back to the reader's loop. After its output come: `end`, its code, its errors, `end`. */
export function keepingShell(script: string, end: string): string {
  return sh`{ quorate_errors=$(exec 2>&1 >&3 3>&- </dev/null; eval ${script}); } 3>&1
printf '%s %s\\n%s\\n%s.' ${end} $? "$quorate_errors" ${end}
continue`;
}
