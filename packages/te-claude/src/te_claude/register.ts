// TokenEconomizer: offers long tool results to `te-hook`, which may answer with shorter ones.
export const register = on => {}
