"""A sandbox backend for deepagents. It needs the extra `deepagents`.

deepagents' `BaseSandbox` does its file operations with `python3`, which a sandbox need not have.
"""

import base64
import posixpath
import threading
import uuid

from vbash import Result, Sandbox
from vbash.adapters import _find
from vbash.adapters._extras import needs_extra
from vbash.adapters._notes import join_lines, notes_on

with needs_extra("deepagents", "deepagents"):
    from deepagents.backends.protocol import (
        DeleteResult,
        EditResult,
        ExecuteResponse,
        FileDownloadResponse,
        FileUploadResponse,
        GlobResult,
        GrepResult,
        LsResult,
        ReadResult,
        SandboxBackendProtocol,
        WriteResult,
    )
    from deepagents.backends.sandbox import MAX_BINARY_BYTES
    from deepagents.backends.utils import _get_backend_read_file_type, normalize_read_bounds

from vbash.adapters import _deepagents_search as search
from vbash.adapters._deepagents_search import FAILURES

__all__ = ["SandboxBackend"]

# `read` holds the whole file in this process's memory, several times over.
_LARGEST_FILE = 64 << 20

_ERROR_CODES: dict[type[Exception], str] = {
    FileNotFoundError: "file_not_found",
    PermissionError: "permission_denied",
    IsADirectoryError: "is_directory",
    NotADirectoryError: "not_a_directory",
}


class SandboxBackend(SandboxBackendProtocol):
    """Gives a deep agent `sandbox`, which stays yours to close.

    The defaults follow deepagents' protocol. With `overwrite=False`, `write` refuses a file that exists. With
    `relative_glob=True`, `glob` also gives folders, and its paths start from the folder that was searched.
    deepagents' permission rules do not match such paths.
    """

    def __init__(self, sandbox: Sandbox, *, overwrite: bool = True, relative_glob: bool = False) -> None:
        self.sandbox = sandbox
        self._overwrite = overwrite
        self._relative_glob = relative_glob
        self._time_limit = sandbox.enforcement.timeout
        self._edit_tool = next(tool for tool in sandbox.tools() if tool.name == "edit_file")
        self._id = f"vbash-{uuid.uuid4().hex}"
        # An agent's tool calls run in parallel.
        self._writing = threading.Lock()

    @property
    def id(self) -> str:
        return self._id

    def execute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        # To deepagents, 0 asks for no timeout, and the sandbox's own is the nearest to that.
        seconds = timeout or None
        try:
            result = self.sandbox.exec(command, timeout=seconds, leave_jobs=True)
        except FAILURES as error:
            return ExecuteResponse(f"Error: {error}")
        return self._response(result, seconds)

    async def aexecute(self, command: str, *, timeout: int | None = None) -> ExecuteResponse:
        seconds = timeout or None
        try:
            result = await self.sandbox.aexec(command, timeout=seconds, leave_jobs=True)
        except FAILURES as error:
            return ExecuteResponse(f"Error: {error}")
        return self._response(result, seconds)

    def ls(self, path: str) -> LsResult:
        try:
            folder = self._absolute(path)
            result = self.sandbox.run(_find.children(folder))
            if problems := search.problems(result, self.sandbox):
                # Unlike `find`, this raises an error that has a type.
                self.sandbox.files.list(folder)
                return LsResult(error=problems)
        except FAILURES as error:
            return LsResult(error=_explain(path, error))
        return LsResult(entries=[search.file_info(entry, entry.path) for entry in _find.parse(result.stdout_bytes)])

    def read(self, file_path: str, offset: int = 0, limit: int = 2000) -> ReadResult:
        offset, limit = normalize_read_bounds(offset, limit)
        if limit == 0:
            return ReadResult(file_data={"content": "", "encoding": "utf-8"}, no_lines_requested=True)
        try:
            if self._size(file_path) > _LARGEST_FILE:
                advice = "read a part with the execute tool, as in `sed -n 1,100p FILE`"
                return ReadResult(error=f"File '{file_path}' has more than {_LARGEST_FILE} bytes: {advice}")
            content = self.sandbox.files.read_bytes(file_path)
        except FAILURES as error:
            return ReadResult(error=_explain(file_path, error))

        # The agent takes the content for base64 whenever this function says that the name is not a text's.
        if _get_backend_read_file_type(file_path) != "text" or b"\0" in content:
            return _binary(file_path, content)
        return _lines(content.decode(errors="replace"), offset, limit)

    def write(self, file_path: str, content: str) -> WriteResult:
        try:
            with self._writing:
                if not self._overwrite and self.sandbox.files.exists(file_path):
                    return WriteResult(error=f"Error: '{file_path}' already exists. Edit it, or delete it first.")
                self.sandbox.files.write(file_path, content)
        except FAILURES as error:
            return WriteResult(error=_explain(file_path, error))
        return WriteResult(path=file_path)

    def edit(self, file_path: str, old_string: str, new_string: str, replace_all: bool = False) -> EditResult:
        arguments = {"path": file_path, "old_text": old_string, "new_text": new_string, "replace_all": replace_all}
        try:
            self.sandbox.files.info(file_path)
            # The sandbox's own tool edits in one step, keeps line endings, and refuses a masked file.
            reply = self._edit_tool.call(arguments)
        except FAILURES as error:
            return EditResult(error=_explain(file_path, error))

        if reply.is_error:
            message = reply.text.replace("old_text has ", "multiple occurrences: old_text has ")
            return EditResult(error=message.replace("old_text", "old_string").replace("new_text", "new_string"))
        count = reply.text.rpartition(": replaced ")[2].split()[0]
        return EditResult(path=file_path, occurrences=int(count))

    def delete(self, file_path: str) -> DeleteResult:
        try:
            self.sandbox.files.remove(file_path, recursive=True)
        except FAILURES as error:
            return DeleteResult(error=_explain(file_path, error))
        return DeleteResult(path=file_path)

    def glob(self, pattern: str, path: str | None = None) -> GlobResult:
        try:
            return search.glob(self.sandbox, pattern, self._absolute(path), is_relative=self._relative_glob)
        except FAILURES as error:
            return GlobResult(error=_explain(path or ".", error))

    def grep(
        self,
        pattern: str,
        path: str | None = None,
        glob: str | None = None,
        *,
        max_count: int | None = None,
    ) -> GrepResult:
        try:
            return search.grep(self.sandbox, pattern, self._absolute(path), glob, max_count)
        except FAILURES as error:
            return GrepResult(error=_explain(path or ".", error))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[FileUploadResponse]:
        return [self._upload(path, content) for path, content in files]

    def download_files(self, paths: list[str]) -> list[FileDownloadResponse]:
        return [self._download(path) for path in paths]

    def _upload(self, path: str, content: bytes) -> FileUploadResponse:
        if not path.startswith("/"):
            return FileUploadResponse(path, error="invalid_path")
        try:
            self.sandbox.files.write(path, content)
        except FAILURES as error:
            return FileUploadResponse(path, error=_code(error) or str(error))
        return FileUploadResponse(path)

    def _download(self, path: str) -> FileDownloadResponse:
        if not path.startswith("/"):
            return FileDownloadResponse(path, error="invalid_path")
        try:
            return FileDownloadResponse(path, self.sandbox.files.read_bytes(path))
        except FAILURES as error:
            return FileDownloadResponse(path, error=_code(error) or str(error))

    def _response(self, result: Result, timeout: int | None) -> ExecuteResponse:
        output = join_lines(result.stdout, result.stderr, *notes_on(result, self._time_limit, timeout))
        return ExecuteResponse(output, result.exit_code, result.stdout_truncated or result.stderr_truncated)

    def _absolute(self, path: str | None) -> str:
        if path is None or not path.startswith("/"):
            path = posixpath.join(self.sandbox.run(["pwd"]).stdout.removesuffix("\n"), path or "")
        return "/" + posixpath.normpath(path).lstrip("/")

    def _size(self, path: str) -> int:
        info = self.sandbox.files.info(path)
        if info.kind != "symlink":
            return info.size
        target = self.sandbox.run(["realpath", "-mz", "--", path]).stdout_bytes
        return self.sandbox.files.info(target.removesuffix(b"\0")).size


def _binary(path: str, content: bytes) -> ReadResult:
    if len(content) > MAX_BINARY_BYTES:
        return ReadResult(error=f"File '{path}': Binary file exceeds maximum preview size of {MAX_BINARY_BYTES} bytes")
    return ReadResult(file_data={"content": base64.b64encode(content).decode(), "encoding": "base64"})


def _lines(text: str, offset: int, limit: int) -> ReadResult:
    if not text:
        return ReadResult(file_data={"content": "", "encoding": "utf-8"})
    # `splitlines` would also split at a form feed, and so count other lines than grep does.
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    if offset >= len(lines):
        return ReadResult(error=f"Line offset {offset} exceeds file length ({len(lines)} lines)")

    end = min(offset + limit, len(lines))
    content = "\n".join(lines[offset:end])
    return ReadResult(
        file_data={"content": content, "encoding": "utf-8"},
        total_lines=len(lines),
        start_line=offset + 1,
        end_line=end,
        next_offset=end if end < len(lines) else None,
    )


def _code(error: Exception) -> str | None:
    return next((code for kind, code in _ERROR_CODES.items() if isinstance(error, kind)), None)


def _explain(path: str, error: Exception) -> str:
    return f"'{path}': {_code(error) or 'failed'}: {error}"
