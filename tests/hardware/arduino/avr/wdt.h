#pragma once
#include <stdlib.h>

enum { WDTO_500MS };

inline bool watchdogRuns = false;

inline void wdt_enable(int) { watchdogRuns = true; }
inline void wdt_reset() {
  if (!watchdogRuns) abort();
}
