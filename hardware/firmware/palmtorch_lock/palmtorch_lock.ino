// A door lock for an Arduino Uno or Nano. It starts locked, and can only be pulsed.
//
// At 115200 8N1, each line is TEXT*CCCC and a line feed. CCCC is the CRC-16/MODBUS of TEXT, in
// upper-case hexadecimal.
//
//   (reset)            READY 1                         1 is the protocol's version
//   STATUS             LOCKED ticket, or OPEN ticket
//   PULSE ms ticket    PULSED ms ticket
//   anything wrong     ERROR checksum, command, length or ticket
//
// A ticket is good for the next line only, and for half a second. So a PULSE that was held up in
// a buffer, or is repeated, opens nothing.

#include <Arduino.h>
#include <avr/wdt.h>

// The pin floats during a reset: tie it to the locked level with a 10 kΩ resistor.
const uint8_t LOCK_PIN = 7;
const uint8_t UNLOCKED_LEVEL = HIGH;

const uint32_t MIN_PULSE_MS = 100;
const uint32_t MAX_PULSE_MS = 30000;
const uint32_t TICKET_MS = 500;
const uint8_t MAX_LINE = 48;
const uint8_t SEAL_LENGTH = 5;  // *CCCC

char line[MAX_LINE + 1];
uint8_t lineLength = 0;

bool unlocked = false;
uint32_t unlockedAt = 0;
uint32_t pulseMs = 0;

bool ticketValid = false;
uint16_t ticket = 0;
uint32_t ticketIssuedAt = 0;

void setUnlocked(bool wanted) {
  unlocked = wanted;
  digitalWrite(LOCK_PIN, wanted ? UNLOCKED_LEVEL : !UNLOCKED_LEVEL);
}

void writeSeal(const char *text, char *seal) {
  uint16_t crc = 0xFFFF;
  for (; *text; text++) {
    crc ^= (uint8_t)*text;
    for (uint8_t bit = 0; bit < 8; bit++) crc = crc & 1 ? (crc >> 1) ^ 0xA001 : crc >> 1;
  }
  snprintf(seal, SEAL_LENGTH + 1, "*%04X", (unsigned)crc);
}

void say(const char *text) {
  char seal[SEAL_LENGTH + 1];
  writeSeal(text, seal);
  Serial.print(text);
  Serial.print(seal);
  Serial.print("\n");
}

// Cuts the seal off the line, and tells whether it was right.
bool unsealLine() {
  if (lineLength < SEAL_LENGTH || lineLength >= MAX_LINE) return false;
  char given[SEAL_LENGTH], expected[SEAL_LENGTH + 1];
  uint8_t textLength = lineLength - SEAL_LENGTH;
  memcpy(given, line + textLength, SEAL_LENGTH);
  line[textLength] = '\0';
  writeSeal(line, expected);
  return strlen(line) == textLength && memcmp(given, expected, SEAL_LENGTH) == 0;
}

// Reads one to five digits and the character `end`, and moves `text` past them.
bool readNumber(const char *&text, char end, uint32_t &number) {
  size_t digits = strspn(text, "0123456789");
  if (digits < 1 || digits > 5 || text[digits] != end) return false;
  number = strtoul(text, nullptr, 10);
  text += digits + 1;
  return true;
}

void reportStatus() {
  ticket++;
  ticketValid = true;
  ticketIssuedAt = millis();
  char reply[MAX_LINE];
  snprintf(reply, sizeof reply, "%s %u", unlocked ? "OPEN" : "LOCKED", (unsigned)ticket);
  say(reply);
}

void pulse(const char *arguments, bool hasTicket) {
  uint32_t ms, quoted;
  if (!readNumber(arguments, ' ', ms) || !readNumber(arguments, '\0', quoted)) {
    return say("ERROR command");
  }
  if (ms < MIN_PULSE_MS || ms > MAX_PULSE_MS) return say("ERROR length");
  if (!hasTicket || quoted != ticket) return say("ERROR ticket");
  unlockedAt = millis();
  pulseMs = ms;
  setUnlocked(true);
  char reply[MAX_LINE];
  snprintf(reply, sizeof reply, "PULSED %u %u", (unsigned)ms, (unsigned)ticket);
  say(reply);
}

void obeyLine() {
  bool hasTicket = ticketValid;
  ticketValid = false;
  if (!unsealLine()) return say("ERROR checksum");
  if (strcmp(line, "STATUS") == 0) return reportStatus();
  if (strncmp(line, "PULSE ", 6) == 0) return pulse(line + 6, hasTicket);
  say("ERROR command");
}

void setup() {
  setUnlocked(false);  // before the pin drives, so that an active-low relay does not blink
  pinMode(LOCK_PIN, OUTPUT);
  wdt_enable(WDTO_500MS);  // a stuck loop resets the board, which locks
  Serial.begin(115200);
  say("READY 1");
}

// One byte a turn, so that no flood of input delays relocking. Differences of unsigned times stay
// right when millis() wraps.
void loop() {
  wdt_reset();
  uint32_t now = millis();
  if (unlocked && now - unlockedAt >= pulseMs) setUnlocked(false);
  if (now - ticketIssuedAt >= TICKET_MS) ticketValid = false;

  int received = Serial.read();
  if (received == '\n') {
    obeyLine();
    lineLength = 0;
  } else if (received >= 0 && lineLength < MAX_LINE) {
    line[lineLength++] = (char)received;
  }
}
