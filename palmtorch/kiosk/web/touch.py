"""The public screen. It can press keys and watch; every decision is made behind it."""

import asyncio
import json
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import asdict

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel

from palmtorch.data.synthetic.hands import hand_outline
from palmtorch.kiosk.service import Kiosk
from palmtorch.kiosk.visits import screens
from palmtorch.kiosk.web.preview import preview_jpeg
from palmtorch.kiosk.web.site import new_site, page

_HEARTBEAT_SECONDS = 4  # the page gives up on a kiosk that misses two


class Press(BaseModel):
    action: str
    digits: str = ""


def touch_site(kiosk: Kiosk, closing: threading.Event, *, tour: bool = False) -> FastAPI:
    app, config = new_site(), kiosk.config
    outline = " ".join(f"{x:.1f},{y:.1f}" for x, y in hand_outline((100, 100)))

    @app.get("/")
    def touch_page() -> HTMLResponse:
        notice = screens.collection_notice(config)
        return page("touch.html", config=config, outline=outline, notice=notice, tour=tour)

    @app.post("/press", status_code=204)
    def press(key: Press) -> None:
        kiosk.press(key.action, key.digits)

    @app.get("/screen")
    async def screen() -> StreamingResponse:
        return StreamingResponse(_screens(kiosk, closing), media_type="text/event-stream")

    @app.get("/preview")
    def preview() -> Response:
        if (observation := kiosk.flow.observation) is None:
            return Response(status_code=204)
        return Response(preview_jpeg(observation, config.camera), media_type="image/jpeg")

    return app


async def _screens(kiosk: Kiosk, closing: threading.Event) -> AsyncIterator[str]:
    """Server-sent events. The open connection is also how the kiosk knows that it has a screen."""
    loop, changed = asyncio.get_running_loop(), asyncio.Event()

    def on_change() -> None:
        with suppress(RuntimeError):  # the server has just stopped
            loop.call_soon_threadsafe(changed.set)

    with kiosk.viewed(on_change):
        while not closing.is_set():
            changed.clear()
            yield f"data: {json.dumps(asdict(kiosk.screen))}\n\n"
            with suppress(TimeoutError):
                async with asyncio.timeout(_HEARTBEAT_SECONDS):
                    await changed.wait()
