"""A sandbox's desktop, which starts when it is first needed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from .. import models
from .._faces import S, call
from .._resource import Resource
from ..options import (
    Region,
)

MouseAction = Literal[
    "move", "click", "double_click", "triple_click", "drag", "down", "up", "scroll"
]


class Computer(Resource[S]):
    @call
    async def screenshot(
        self,
        *,
        region: Region | None = None,
        scale: float | None = None,
        format: Literal["png", "jpeg", "webp"] | None = None,
        quality: int | None = None,
    ) -> models.Screenshot:
        return await self._get(models.Screenshot, "POST /sandbox/{id}/screenshot", locals())

    @call
    async def screen(self) -> models.Screen:
        return await self._get(models.Screen, "GET /sandbox/{id}/screen", locals())

    @call
    async def mouse(
        self,
        action: MouseAction,
        x: int | None = None,
        y: int | None = None,
        *,
        to_x: int | None = None,
        to_y: int | None = None,
        button: Literal["left", "middle", "right"] | None = None,
        direction: Literal["up", "down", "left", "right"] | None = None,
        amount: int | None = None,
        modifiers: str | Sequence[str] | None = None,
    ) -> None:
        await self._send("POST /sandbox/{id}/mouse", locals())

    @call
    async def keyboard(
        self,
        action: Literal["type", "key", "hotkey", "down", "up"],
        *,
        text: str | None = None,
        key: str | None = None,
        keys: str | Sequence[str] | None = None,
        delay_ms: int | None = None,
    ) -> None:
        await self._send("POST /sandbox/{id}/keyboard", locals())
