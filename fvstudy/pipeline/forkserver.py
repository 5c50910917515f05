"""Forks stages and kernels from a process that has done the imports, most of a short stage's time.

Run as a script, this file is that server, or the small client that stands in for each fork. It
imports nothing of the study, so each fork reads the library as it is when the fork starts.
"""

import gc
import json
import os
import select
import shutil
import signal
import socket
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from pkgutil import resolve_name

SOCKET_VARIABLE = "FVSTUDY_FORKSERVER"
PRELOADED = (
    "dvc.fs", "dvc.parsing", "pyparsing", "papermill", "ipykernel.kernelapp", "ipykernel.debugger",
    "pydantic.main", "pydantic.fields", "pydantic.type_adapter", "ruamel.yaml", "pandas",
    "pyarrow.parquet", "datasets",
)  # fmt: skip
FOR_MODELS = (
    "sklearn.linear_model", "sklearn.feature_extraction.text", "torch._dynamo",
    "transformers.pipelines", "transformers.models.bert.modeling_bert",
    "transformers.models.bert.tokenization_bert",
    "transformers.models.deberta_v2.modeling_deberta_v2", "seaborn",
)  # fmt: skip
SECONDS_TO_END = 10
THIS_FILE = [sys.executable, "-P", __file__]


def kernel_environment() -> dict[str, str]:
    """Return the environment variables for a notebook's kernel. The user's own take precedence."""
    return {
        "TQDM_MININTERVAL": "1" if sys.stdout.isatty() else "30",
        "PYTHONWARNINGS": "ignore:IProgress not found",  # text bars are what we want
        "MPLBACKEND": "module://matplotlib_inline.backend_inline",  # a kernel sets it too late
        "PYDEVD_DISABLE_FILE_VALIDATION": "1",  # or preloading the debugger prints a warning
        # glibc then keeps freed tensors' memory, which makes training on a CPU a fifth faster.
        "MALLOC_MMAP_THRESHOLD_": str(2**30),
        "MALLOC_TRIM_THRESHOLD_": str(2**31),
        **os.environ,
    }


def kernel_command(connection_file: str) -> list[str]:
    """Return the command that starts a kernel, through the fork server if there is one."""
    if SOCKET_VARIABLE not in os.environ:
        return [sys.executable, "-m", "ipykernel_launcher", "-f", connection_file]
    options = "-f", connection_file, "--IPKernelApp.parent_handle=1"  # 1: its client is watched
    return [*THIS_FILE, "call", "ipykernel.kernelapp:launch_new_instance", *options]


@contextmanager
def fork_server(
    for_models: bool = True, variables: Mapping[str, str] | None = None
) -> Iterator[dict[str, str]]:
    """Start the fork server, and yield the environment variables with which a stage finds it.

    None is started outside Linux or with an NVIDIA GPU, since macOS and CUDA do not survive a fork,
    or if one is running already. `for_models` also preloads torch and transformers. `variables`
    are for those that libraries read as they load, such as the number of threads.
    """
    if sys.platform != "linux" or shutil.which("nvidia-smi") or SOCKET_VARIABLE in os.environ:
        yield {}
        return
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address = f"{folder}/forks"
        listener.bind(address)
        modules = (*PRELOADED, *(FOR_MODELS if for_models else ()))
        listener.listen()  # so a stage may ask before the imports are done
        with subprocess.Popen(
            [*THIS_FILE, "serve", str(listener.fileno()), *modules],
            pass_fds=[listener.fileno()],
            stdin=subprocess.PIPE, env={**kernel_environment(), **(variables or {})},
            start_new_session=True,
        ) as server:  # fmt: skip
            listener.close()
            try:
                yield {SOCKET_VARIABLE: address}
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(server.pid, signal.SIGKILL)


def call_in_fork(function: str, arguments: Sequence[str]) -> int:
    """Call `module:function` with `arguments` in a fork of the server, and return its exit status.

    The fork takes this process's folder, environment and output. It ends when this process does,
    and this call returns if this process's parent ends.
    """
    parent, request = os.getppid(), [function, list(arguments), str(Path.cwd()), dict(os.environ)]
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(os.environ[SOCKET_VARIABLE])
        socket.send_fds(server, [b"\0"], [1, 2])
        server.sendall(json.dumps(request).encode() + b"\n")
        while os.getppid() == parent:
            if select.select([server], [], [], 0.2)[0]:
                return (server.recv(1) or b"\1")[0]
    return 1


def _exit_after(wait: Callable[[], object]) -> None:
    def watch() -> None:
        with suppress(OSError):
            wait()
        os.kill(os.getpid(), signal.SIGTERM)  # on which a stage restores its outputs
        time.sleep(SECONDS_TO_END)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


class _Fork(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        for number, descriptor in enumerate(socket.recv_fds(self.request, 1, 2)[1], 1):
            os.dup2(descriptor, number)
        function, arguments, folder, environment = json.loads(self.rfile.readline())
        os.chdir(folder)
        os.environ.clear()
        os.environ.update(environment)
        _exit_after(lambda: self.request.recv(1))
        status = resolve_name(function)(arguments)
        sys.stdout.flush()
        self.request.sendall(bytes([status or 0]))


class _Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
    max_children = sys.maxsize  # at a limit, stages would wait for ever for their kernels


def _serve(descriptor: int, modules: Sequence[str]) -> None:
    """Import `modules` and serve forks until stdin closes, as it does however the run ends."""
    _exit_after(lambda: os.read(0, 1))
    for module in modules:
        import_module(module)
    gc.freeze()  # or each fork's collections would walk, and so copy, all that is imported
    server = _Server("", _Fork, bind_and_activate=False)
    server.socket = socket.socket(fileno=descriptor)
    server.serve_forever()


if __name__ == "__main__":
    if sys.argv[1] == "serve":
        _serve(int(sys.argv[2]), sys.argv[3:])
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Jupyter interrupts a kernel before it ends it
    sys.exit(call_in_fork(sys.argv[2], sys.argv[3:]))
