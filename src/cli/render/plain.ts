/** Text with nothing that a terminal would act on. */
export function plain(text: string): string {
  return text.replace(
    /(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

/** The same for every string in some data, before colours are put around them. */
export function plainData<T>(data: T): T {
  return JSON.parse(JSON.stringify(data), (_, value) =>
    typeof value === 'string' ? plain(value.replaceAll('\r\n', '\n')) : value,
  );
}

export function json(data: unknown): string {
  return `${plain(JSON.stringify(data, null, 2))}\n`;
}
