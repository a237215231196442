export const EXIT = { done: 0, error: 1, attention: 2, refused: 3 } as const;
