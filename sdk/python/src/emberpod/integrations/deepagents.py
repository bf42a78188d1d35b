"""A back end for deepagents."""

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox

from .._sandbox import Sandbox
from ..errors import EmberpodError

__all__ = ["SandboxBackend"]

_LONGEST_TIMEOUT = 86_400
_FILE_ERRORS = {
    "FILE_NOT_FOUND": "file_not_found",
    "PERMISSION_DENIED": "permission_denied",
    "BLOCKED_BY_RULE": "permission_denied",
    "IS_A_DIRECTORY": "is_directory",
    "NOT_A_DIRECTORY": "invalid_path",
    "VALIDATION_ERROR": "invalid_path",
    "FILE_TOO_LARGE": "file_too_large",
    "DISK_FULL": "disk_full",
}


def _file_error(error: EmberpodError) -> str:
    if error.code not in _FILE_ERRORS:
        raise error
    return _FILE_ERRORS[error.code]


class SandboxBackend(BaseSandbox):
    """The sandbox is the caller's to stop. `timeout` is the default for a command, in seconds."""

    def __init__(self, sandbox: Sandbox, *, timeout: int = 600) -> None:
        self._sandbox = sandbox
        self._timeout = timeout

    @property
    def id(self) -> str:
        return self._sandbox.id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        # To deepagents, 0 means no limit.
        seconds = self._timeout if timeout is None else timeout
        try:
            result = self._sandbox.run(f"exec 2>&1; {command}", timeout=seconds or _LONGEST_TIMEOUT)
        except EmberpodError as error:
            if error.code not in ("VALIDATION_ERROR", "BLOCKED_BY_RULE"):
                raise
            return ExecuteResponse(error.message, exit_code=126)
        cause = "" if result.outcome == "exited" else f"\n[{result.outcome}]"
        # A syntax error comes before the redirection.
        output = result.stdout + result.stderr + cause
        return ExecuteResponse(output, result.exit_code, result.truncated)

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        if not path.startswith("/"):
            return FileUploadResponse(path, error="invalid_path")
        try:
            self._sandbox.files.write(path, content)
        except EmberpodError as error:
            return FileUploadResponse(path, error=_file_error(error))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        if not path.startswith("/"):
            return FileDownloadResponse(path, error="invalid_path")
        try:
            return FileDownloadResponse(path, self._sandbox.files.read(path))
        except EmberpodError as error:
            return FileDownloadResponse(path, error=_file_error(error))
