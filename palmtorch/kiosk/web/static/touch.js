// Shows what the kiosk says and sends it the keys. Nothing is decided here.

const OFFLINE = { step: "offline", title: "Out of service", text: "One moment, please.", icon: "warning" };
const SILENCE_MS = 10_000; // the kiosk repeats its screen every 4 s
const RECONNECT_MS = 1000;
const FRAME_MS = 66;
const GLANCE_MS = 400; // what is shown for less than this cannot be read

const $ = (id) => document.getElementById(id);
const kiosk = $("kiosk");
let screen = { step: "offline" };
let typed = "";
let filming = null;
let shownAt = 0;
let pendingAdvice;

function press(action, digits = "") {
  const body = JSON.stringify({ action, digits });
  const headers = { "Content-Type": "application/json" };
  fetch("/press", { method: "POST", headers, body }).catch(() => {});
  setTyped("");
}

function setTyped(digits) {
  typed = digits.slice(0, screen.digits?.[1] ?? 0);
  const shown = screen.step === "code" ? typed.replace(/^(\d{5})(\d)/, "$1 $2") : typed;
  $("typed").textContent = screen.hidden ? "●".repeat(typed.length) : shown;
  $("enter").disabled = !screen.digits || typed.length < screen.digits[0];
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function show(next) {
  clearTimeout(pendingAdvice);
  if (JSON.stringify(next) === JSON.stringify(screen)) return;
  const sameStep = next.step === screen.step;
  const tooSoon = shownAt + GLANCE_MS - performance.now();
  if (sameStep && next.step === "scan" && tooSoon > 0) {
    pendingAdvice = setTimeout(show, tooSoon, next);
    return;
  }
  shownAt = performance.now();
  screen = next;
  const camera = ["scan", "withdraw"].includes(screen.step);
  kiosk.dataset.step = screen.step;
  if (screen.icon) kiosk.dataset.icon = screen.icon;
  else delete kiosk.dataset.icon;
  kiosk.toggleAttribute("data-keypad", Boolean(screen.digits));
  kiosk.toggleAttribute("data-camera", camera);
  $("title").textContent = screen.title;
  const paragraphs = screen.text.split("\n").filter(Boolean);
  $("text").replaceChildren(...paragraphs.map((textContent) => element("p", { textContent })));
  const [taken, needed] = screen.samples ?? [0, 0];
  const dot = (_, index) => element("li", { className: index < taken ? "taken" : "" });
  $("samples").replaceChildren(...Array.from({ length: needed }, dot));
  setTyped("");
  if (!camera) stopFilming();
  else if (!filming) film((filming = new AbortController()).signal);
  kiosk.dispatchEvent(new Event("screen"));
}

function stopFilming() {
  filming?.abort();
  filming = null;
  $("picture").width = 1; // wipes it, so that the next person never sees this hand
}

async function film(signal) {
  const canvas = $("picture");
  while (!signal.aborted) {
    const pause = new Promise((resolve) => setTimeout(resolve, FRAME_MS));
    try {
      const response = await fetch("/preview", { signal });
      const frame = response.status === 200 && (await createImageBitmap(await response.blob()));
      if (!signal.aborted) canvas.width = frame ? frame.width : 1;
      if (frame && !signal.aborted) {
        canvas.height = frame.height;
        canvas.style.setProperty("--aspect", frame.width / frame.height);
        canvas.getContext("2d").drawImage(frame, 0, 0);
      }
      if (frame) frame.close();
    } catch {
      // A lost kiosk is noticed in `connect`.
    }
    await pause;
  }
}

function connect(isAgain = false) {
  const stream = new EventSource("/screen");
  let watchdog;
  const giveUp = () => {
    clearTimeout(watchdog);
    stream.close();
    show(OFFLINE);
    setTimeout(connect, RECONNECT_MS, true);
  };
  const expectMore = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(giveUp, SILENCE_MS);
  };
  expectMore();
  stream.onerror = giveUp;
  stream.onmessage = (event) => {
    // A kiosk that was restarted may have new settings, and so a new notice on this page.
    if (isAgain) return location.reload();
    expectMore();
    show(JSON.parse(event.data));
  };
}

kiosk.addEventListener("click", (event) => {
  // The second half of a double tap must not dismiss a result, or agree to a text unread.
  const unread = ["result", "consent"].includes(screen.step) && performance.now() < shownAt + GLANCE_MS;
  if (unread) return;
  const button = event.target.closest("button");
  button?.blur();
  if (button?.dataset.digit) setTyped(typed + button.dataset.digit);
  else if (button?.id === "erase") setTyped(typed.slice(0, -1));
  else if (button?.id === "enter") press(screen.step, typed);
  else if (button) press(button.dataset.action);
  else if (screen.step === "idle") press("start");
  else if (screen.step === "result") press("cancel");
});

// A USB number pad works too.
document.addEventListener("keydown", (event) => {
  if (event.target !== document.body) return;
  if (/^\d$/.test(event.key)) setTyped(typed + event.key);
  else if (event.key === "Backspace") $("erase").click();
  else if (event.key === "Escape") press("cancel");
  else if (event.key === "Enter") $(screen.step === "idle" ? "start" : "enter").click();
});

kiosk.addEventListener("contextmenu", (event) => event.preventDefault());
connect();
