// As much of an Arduino as the firmware uses, on standard output and a clock that the test sets.
#pragma once
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LOW, HIGH, OUTPUT };

inline uint32_t clockMs = 0;
inline int pinLevel = -1;
inline int nextByte = -1;

inline uint32_t millis() { return clockMs; }
inline void digitalWrite(uint8_t, int level) { pinLevel = level; }
inline void pinMode(uint8_t, int) {
  if (pinLevel != LOW) abort();  // the pin must be locked before it drives
}

inline struct {
  void begin(long) {}
  void print(const char *text) { fputs(text, stdout); }
  int read() {
    int byte = nextByte;
    nextByte = -1;
    return byte;
  }
} Serial;
