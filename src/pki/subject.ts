// A subject is carried over as DER, since a string loses the attributes' encodings and those that have no short name.

const SEQUENCE = 0x30;
const SET = 0x31;
const UTF8_STRING = 0x0c;
/** The tag of a certificate's version, which the first version of X.509 leaves out. */
const VERSION = 0xa0;
/** In a length's first byte, this bit says that the others count the bytes of the length. */
const LONG_FORM = 0x80;
const COMMON_NAME = Buffer.from('0603550403', 'hex');
const ORGANIZATION = Buffer.from('060355040a', 'hex');
/** The serial number, the signature's algorithm, the issuer and the validity come before the subject. */
const FIELDS_BEFORE_SUBJECT = 4;

/** The subject of a certificate that has been parsed already, in base64. */
export function subjectOf(certificate: Buffer): string | undefined {
  const [signed] = partsOf(certificate);
  const fields = signed && partsOf(signed).filter((field) => field[0] !== VERSION);
  return fields?.[FIELDS_BEFORE_SUBJECT]?.toString('base64');
}

/** The model's subject with `commonName` for its last common name. With no model, the organizations and that name. */
export function subjectFor(request: { commonName: string; organizations?: string[]; subjectDer?: string }): Buffer {
  const { commonName, organizations = [], subjectDer } = request;
  const groups = subjectDer
    ? partsOf(Buffer.from(subjectDer, 'base64')).map(partsOf)
    : organizations.map((name) => [attribute(ORGANIZATION, name)]);
  const old = groups.flat().findLast((each) => partsOf(each)[0]?.equals(COMMON_NAME));
  const [, oldValue] = old ? partsOf(old) : [];
  const name = old && oldValue && `${contentOf(oldValue)}` === commonName ? old : attribute(COMMON_NAME, commonName);
  const named = groups.map((group) => group.map((each) => (each === old ? name : each)));
  if (!old && commonName) named.push([name]);
  // DER orders the members of a set by their bytes.
  return element(
    SEQUENCE,
    named.map((group) => element(SET, group.sort(Buffer.compare))),
  );
}

function attribute(type: Buffer, text: string): Buffer {
  return element(SEQUENCE, [type, element(UTF8_STRING, [Buffer.from(text)])]);
}

function element(tag: number, parts: Buffer[]): Buffer {
  const content = Buffer.concat(parts);
  const digits: number[] = [];
  for (let left = content.length; left > 0; left >>= 8) digits.unshift(left & 0xff);
  const length = content.length < LONG_FORM ? [content.length] : [LONG_FORM | digits.length, ...digits];
  return Buffer.concat([Buffer.from([tag, ...length]), content]);
}

/** Where the content of the element at the head of `der` lies. */
function boundsOf(der: Buffer): { start: number; end: number } {
  const first = der.readUInt8(1);
  if (first <= LONG_FORM) return { start: 2, end: 2 + (first & ~LONG_FORM) };
  const start = 2 + first - LONG_FORM;
  return { start, end: start + der.readUIntBE(2, first - LONG_FORM) };
}

function contentOf(der: Buffer): Buffer {
  const { start, end } = boundsOf(der);
  return der.subarray(start, end);
}

/** The elements inside a sequence or a set. */
function partsOf(der: Buffer): Buffer[] {
  const parts: Buffer[] = [];
  for (let rest = contentOf(der); rest.length > 0; ) {
    const { end } = boundsOf(rest);
    parts.push(rest.subarray(0, end));
    rest = rest.subarray(end);
  }
  return parts;
}
