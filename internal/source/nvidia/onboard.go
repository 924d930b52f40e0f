package nvidia

import "regexp"

// onboard matches the names of GPUs that sit in no slot. A superchip's data goes
// over C2C, and a laptop's maker may wire fewer lanes than both ends have.
var onboard = regexp.MustCompile(`\b(G[HB][23]00|Laptop|Max-Q Design)\b`)
