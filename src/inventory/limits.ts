/** Far above real use. They exist so that a mistake is refused quickly instead of exhausting memory. */
export const LIMITS = {
  fileBytes: 8 * 2 ** 20,
  iniLineLength: 256 * 2 ** 10,
  listingLength: 256 * 2 ** 20,
  hosts: 100_000,
  /** Names that the ranges of one inventory expand to, repeats included. */
  rangeNames: 500_000,
  /** Levels of values, of groups and of directories. */
  nesting: 64,
  /** Values that the aliases of one YAML file stand for. */
  aliasValues: 1_000_000,
  /** Variables that refer to variables. */
  templateDepth: 32,
  templateLength: 2 ** 20,
  templateSteps: 1_000_000,
  scriptSeconds: 120,
} as const;
