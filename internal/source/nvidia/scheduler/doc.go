// Package scheduler decides which GPU is read next, and who is to blame when a call does not
// return. It serves NVML and nvidia-smi alike. It starts no process itself, so a seeded
// simulation can drive it on a fake clock.
//
// NVIDIA's driver takes locks across GPUs and processes, so calls side by side only queue,
// and hide which one is stuck. The rules are:
//
//  1. One call runs at a time, and is announced first. Every GPU's vitals (load, memory,
//     power, temperature, ECC, lost or not) come before any GPU's details.
//  2. What misses a scrape's deadline goes on in the background, and the next scrape delivers
//     it. A reading is delivered once, and dropped when it is an interval old.
//  3. After 1 s without progress, other GPUs go ahead of a call. Only time in which we were
//     running counts, and the count starts again whenever a slow call returns.
//  4. A GPU is blamed when its call has stood still for 10 s and another GPU then answers.
//  5. If nothing answers, the worker is replaced, which frees any lock that it holds. The GPU
//     that stalled first is tried last, and alone. It is blamed at its second stall, or its
//     fourth crash in the same call, if others answered in between. If the new worker gets
//     no answer either, the fault is the driver's.
//  6. A blamed GPU is left out, and tried now and then in a worker of its own. That worker
//     is ended as soon as it holds up the others.
//
// nvidia-smi starts with one run for all GPUs. If that takes 5 s or is cut short, each GPU
// gets runs of its own, which are the calls above.
package scheduler
