"""Finds the server and the key, as the `emberpod` command does."""

from __future__ import annotations

import json
import os
import re
from pathlib import Path

import httpx

from .errors import ConfigurationError


def find_server(url: str | None, api_key: str | None, anonymous: bool) -> tuple[str, str]:
    url = (url or "").strip() or _variable("EMBERPOD_URL")
    key = "" if anonymous else (api_key or "").strip() or _variable("EMBERPOD_API_KEY")
    if not url:
        url, local_key = _find_local_stack()
        key = "" if anonymous else key or local_key
    # The local stack's key must not travel to some other server.
    if not key and not anonymous:
        raise ConfigurationError("there is a URL but no key: pass api_key, or set EMBERPOD_API_KEY")
    if not re.fullmatch(r"[!-~]*", key):
        raise ConfigurationError("the API key holds a character that no key has")
    return _clean_url(url), key


def _variable(name: str) -> str:
    return os.environ.get(name, "").strip()


def _clean_url(text: str) -> str:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise ConfigurationError(f"the server's URL is not valid: {error}") from None
    if url.scheme not in ("http", "https") or not url.host:
        raise ConfigurationError("the server's URL must start with http:// or https:// and a host")
    if url.userinfo or url.query or url.fragment:
        raise ConfigurationError("the server's URL must have no user, query or fragment")
    return re.sub(r"(?<!/)/api(/v1)?$", "", str(url).rstrip("/"))


def _state_directory() -> Path:
    if chosen := os.environ.get("EMBERPOD_DIR"):
        return Path(chosen).expanduser()
    if os.geteuid() == 0:
        return Path("/var/lib/emberpod")
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "emberpod"


def _is_running(directory: Path) -> bool:
    """A stack that was killed leaves its files, and another program may have its port by now."""
    try:
        with open(directory / "lock", "rb") as lock:
            try:
                os.lockf(lock.fileno(), os.F_TEST, 0)
            except (BlockingIOError, PermissionError):
                return True
    except FileNotFoundError:
        pass
    return False


def _find_local_stack() -> tuple[str, str]:
    advice = "set EMBERPOD_URL and EMBERPOD_API_KEY"
    if os.name != "posix":
        raise ConfigurationError(f"no server is given: {advice}")
    directory = _state_directory()
    try:
        if not _is_running(directory):
            raise ConfigurationError(
                f"no stack is running in {directory}: run `emberpod up --detach`, or {advice}"
            )
        status = directory.stat()
        if status.st_uid != os.geteuid() or status.st_mode & 0o022:
            raise ConfigurationError(f"{directory} must be yours, and closed to others' writes")
        manifest = json.loads((directory / "run/manifest.json").read_bytes())
        return manifest["url"], json.loads((directory / "secrets.json").read_bytes())["api_key"]
    except FileNotFoundError:
        raise ConfigurationError(f"the stack in {directory} is starting or stopping") from None
    except (OSError, ValueError, KeyError) as error:
        raise ConfigurationError(f"cannot read the stack in {directory}: {error}") from None
