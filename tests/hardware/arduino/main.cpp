// Runs the firmware on standard input. A tab and a number set the clock, and print the pin's level.
#include "palmtorch_lock.ino"

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  setup();
  for (int byte; (byte = getchar()) != EOF;) {
    bool setsClock = byte == '\t' && scanf("%u;", &clockMs) == 1;
    if (!setsClock) nextByte = byte;
    loop();
    if (setsClock) printf("pin %d\n", pinLevel);
  }
}
