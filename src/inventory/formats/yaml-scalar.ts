import { integer, type Value } from '../values.js';

const NULL = /^(~|null|Null|NULL|)$/;
const TRUE = /^(yes|Yes|YES|true|True|TRUE|on|On|ON)$/;
const FALSE = /^(no|No|NO|false|False|FALSE|off|Off|OFF)$/;
const INTEGER = /^(0b_*[01][01_]*|0x_*[\da-fA-F][\da-fA-F_]*|0[0-7_]*|[1-9][\d_]*)$/;
const BASE_60 = /^([1-9][\d_]*(:[0-5]?\d)+|\d[\d_]*(:[0-5]?\d)+\.[\d_]*)$/;
const FLOAT = /^([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?$/;

/** Types an unquoted scalar as PyYAML does, which is neither YAML 1.1 nor 1.2. Dates stay text. */
export function plainScalar(text: string): Value {
  if (NULL.test(text)) return null;
  if (TRUE.test(text)) return true;
  if (FALSE.test(text)) return false;
  if (!/^[-+.\d]/.test(text) || text.length > 1000) return text;
  const sign = text.startsWith('-') ? -1 : 1;
  const unsigned = text.replace(/^[-+]/, '');
  const digits = unsigned.replaceAll('_', '');
  if (INTEGER.test(unsigned)) return integer(BigInt(sign) * BigInt(digits.replace(/^0(?=\d)/, '0o')));
  if (FLOAT.test(text)) return sign * Number(digits);
  if (BASE_60.test(unsigned)) return sign * digits.split(':').reduce((sum, part) => sum * 60 + Number(part), 0);
  if (/^\.(inf|Inf|INF)$/.test(unsigned)) return sign * Number.POSITIVE_INFINITY;
  return /^\.(nan|NaN|NAN)$/.test(text) ? Number.NaN : text;
}
