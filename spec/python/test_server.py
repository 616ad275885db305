import contextlib
import importlib
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import hpack
import pytest
from grpc_tools import protoc
from test_env import COUNTER, children

ROOT = Path(__file__).parents[2]
with tempfile.TemporaryDirectory() as folder:
    protoc.main(["", f"-I{ROOT}/runtime/server", f"--python_out={folder}", "service.proto"])
    sys.path.insert(0, folder)
    pb = importlib.import_module("service_pb2")

REPLIES = {
    "GetVersion": pb.Versions,
    "GetSpaces": pb.Spaces,
    "AddBenchmark": pb.Empty,
    "StartSession": pb.StartReply,
    "Step": pb.StepReply,
    "ForkSession": pb.Session,
    "EndSession": pb.EndReply,
    "SendSessionParameter": pb.SettingsReply,
}
LOOPS = ROOT / "spec/data/plain_loops.c"
CLANG = subprocess.check_output([os.environ["LOPE"], "-e", "io.write(lope.llvm_tool('clang'))"], text=True)
PROGRAM = subprocess.check_output([CLANG, "-Oz", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", LOOPS, "-o-"])
Code = grpc.StatusCode


class Client:
    def __init__(self, address, pid):
        options = [("grpc.enable_http_proxy", 0), ("grpc.use_local_subchannel_pool", 1)]
        self.address, self.pid, self.channel = address, pid, grpc.insecure_channel(address, options)
        spaces = self.call("GetSpaces", pb.Empty())
        self.observations = [space.name for space in spaces.observations]
        space = spaces.actions[0].space
        self.actions = list(
            (space.names if space.HasField("names") else pb.Names.FromString(space.packed.message)).names
        )

    def call(self, name, request, timeout=60):
        method = self.channel.unary_unary(f"/compiler_gym.CompilerGymService/{name}")
        raw = request if isinstance(request, bytes) else request.SerializeToString()
        return REPLIES[name].FromString(method(raw, timeout=timeout))

    def start(self, contents=PROGRAM, **fields):
        benchmark = pb.Benchmark(**{"uri": "benchmark://spec-v0/p", "program": {"contents": contents}, **fields})
        return self.call("StartSession", pb.StartRequest(benchmark=benchmark)).session

    def step(self, session, actions=(), observations=(), timeout=60):
        request = pb.StepRequest(
            session=session,
            actions=[
                {"index": self.actions.index(name)} if name in self.actions else {"text": name} for name in actions
            ],
            observations=[self.observations.index(name) for name in observations],
        )
        return self.call("Step", request, timeout)

    def count(self, session, actions=()):
        return self.step(session, actions, ["IrInstructionCount"]).observations[0].integer

    def send(self, session, key, value):
        request = pb.SettingsRequest(session=session, settings=[{"key": key, "value": value}])
        return self.call("SendSessionParameter", request).replies[0]


@contextlib.contextmanager
def serve(*options):
    with subprocess.Popen([os.environ["LOPE"], "serve", *options], stdout=subprocess.PIPE, text=True) as server:
        try:
            yield Client(server.stdout.readline().removeprefix("listening on ").strip(), server.pid)
        finally:
            server.terminate()
    assert server.returncode == 128 + signal.SIGTERM


@contextlib.contextmanager
def refused(code, words=""):
    with pytest.raises(grpc.RpcError) as caught:
        yield
    assert (caught.value.code(), words in caught.value.details()) == (code, True), caught.value.details()


@pytest.fixture(scope="module")
def client():
    with serve() as made:
        yield made


def test_listens_on_loopback_and_describes_itself(client):
    assert client.address.startswith("127.0.0.1:")
    assert client.call("GetVersion", pb.Empty()).compiler.startswith("LLVM ")
    assert (len(client.actions), client.observations[5]) == (124, "Autophase")


def test_steps_forks_observes_and_ends(client):
    session = client.start()
    first, twin = client.count(session), client.call("ForkSession", pb.Session(session=session)).session
    assert client.count(twin, ["-sroa"]) < first == client.count(session)
    assert client.step(twin, ["-sroa"]).had_no_effect
    values = dict(zip(client.observations, client.step(twin, [], client.observations).observations, strict=True))
    assert len(values["Autophase"].integers.values) == 56
    assert values["TextSizeBytes"].integer == values["ObjectTextSizeBytes"].integer > 0
    assert client.send(session, "llvm.apply_baseline_optimizations", "-Oz") == "1"
    assert client.count(session) == values["IrInstructionCountOz"].integer
    left = client.call("EndSession", pb.Session(session=twin)).left
    assert client.call("EndSession", pb.Session(session=twin)).left == left


def test_spells_a_structures_pointers_as_inst2vec_reads_them(client):
    module = (
        b'%"a ptr, b" = type { ptr, [2 x ptr], ptr }\n@x = global %"a ptr, b" zeroinitializer\n@y = global ptr null'
    )
    text = client.step(client.start(module), [], ["Ir"]).observations[0].text.decode()
    assert '%"a ptr, b" = type { i8*, [2 x i8*], i8* }' in text and "global ptr null" in text


def test_gives_the_protocols_statuses(client):
    session = client.start()
    for code, name, request in [
        (Code.NOT_FOUND, "Step", pb.StepRequest(session=10**9)),
        (Code.NOT_FOUND, "ForkSession", pb.Session(session=-1)),
        (Code.NOT_FOUND, "StartSession", pb.StartRequest(benchmark={"uri": "benchmark://absent-v0/x"})),
        (Code.INVALID_ARGUMENT, "StartSession", pb.StartRequest()),
        (Code.INVALID_ARGUMENT, "Step", pb.StepRequest(session=session, actions=[{"index": 124}])),
        (Code.INVALID_ARGUMENT, "Step", pb.StepRequest(session=session, observations=[-1])),
        (Code.INTERNAL, "Step", b"\xff\xff"),
        (Code.RESOURCE_EXHAUSTED, "Step", bytes(2 << 20)),
        (Code.RESOURCE_EXHAUSTED, "AddBenchmark", b"\x0a\x00" * (4 << 20)),
        (Code.RESOURCE_EXHAUSTED, "Step", pb.StepRequest(session=session, observations=[0] * 65)),
    ]:
        with refused(code):
            client.call(name, request)
    with refused(Code.INVALID_ARGUMENT, "Failed to parse LLVM bitcode"):
        client.start(b"nonsense")
    with refused(Code.UNIMPLEMENTED):
        client.channel.unary_unary("/other/Call")(b"", timeout=10)


def test_without_trust_reads_runs_and_writes_nothing(client, tmp_path):
    with refused(Code.INVALID_ARGUMENT, "--trust"):
        client.start(program={"uri": f"file://{LOOPS}"})
    touch = {"words": ["touch", str(tmp_path / "ran")]}
    session = client.start(commands={"build": touch, "run": touch})
    assert not client.step(session, [], ["IsRunnable", "Runtime"]).observations[0].truth
    with refused(Code.INVALID_ARGUMENT, "--trust"):
        client.send(session, "llvm.set_run_command", '["touch", "ran"]')
    with refused(Code.INVALID_ARGUMENT, "--trust"):
        client.step(session, ["dot-cfg"])
    for assembly in (
        'module asm ".incbin \\22{}\\22"',
        'define void @f() {{ call void asm ".incbin \\22{}\\22", ""() ret void }}',
    ):
        with refused(Code.INVALID_ARGUMENT, "assembly"):
            client.step(client.start(assembly.format(LOOPS).encode()), ["-globaldce"], ["Object"])
    covered = subprocess.check_output(
        [CLANG, "-g", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-S", LOOPS, "-o-"]
    )
    notes = f'!llvm.gcov = !{{!9000}}\n!9000 = !{{!"{tmp_path}/a.gcno", !"{tmp_path}/a.gcda", !0}}\n'
    assert client.step(client.start(covered + notes.encode()), ["-insert-gcov-profiling"]).had_no_effect
    assert not list(tmp_path.iterdir())


def test_with_trust_reads_files_runs_programs_and_survives_crashes_and_deadlines(tmp_path):
    (tmp_path / "p.bc").write_bytes(PROGRAM)
    with serve("--trust", "--listen", f"unix:{tmp_path}/socket") as client:
        commands = {
            "build": {"words": ["$CC", "$IN", "-lm"]},
            "run": {"words": ["./a.out", ">", str(tmp_path / "out")]},
        }
        session = client.start(program={"uri": f"file://{tmp_path}/p.bc"}, commands=commands)
        count = client.count(session, ["-sroa"])
        assert client.step(session, [], ["Runtime"]).observations[0].doubles.values[0] > 0
        assert (tmp_path / "out").read_text() == "168 997\n"
        with refused(Code.INTERNAL, "died"):
            client.step(session, ["-gvn", "trigger-crash-module"])
        with refused(Code.DEADLINE_EXCEEDED):
            client.step(session, ["default<O3>"] * 20000, timeout=0.3)
        vanishing = Client(client.address, client.pid)
        threading.Timer(0.3, vanishing.channel.close).start()
        with pytest.raises(grpc.RpcError):
            vanishing.step(session, ["default<O3>"] * 20000)
        assert client.count(session) == count
    assert not (tmp_path / "socket").exists()


def test_answers_other_calls_on_a_connection_during_a_long_one():
    with serve("--trust", "--jobs", "2") as client:
        long = pb.StepRequest(session=client.start(), actions=[{"text": "default<O3>"}] * 20000)
        method = client.channel.unary_unary("/compiler_gym.CompilerGymService/Step")
        running = method.future(long.SerializeToString())
        for _ in range(20):
            assert client.call("GetVersion", pb.Empty()).compiler
        assert running.cancel()
        assert client.count(long.session) > 0


def test_limits_sessions_and_expires_idle_ones():
    with serve("--max-sessions", "2", "--session-timeout", "1") as client:
        first, _ = client.start(), client.start()
        with refused(Code.RESOURCE_EXHAUSTED, "2 sessions"):
            client.start()
        while client.call("EndSession", pb.Session(session=99)).left:
            time.sleep(0.1)
        with refused(Code.NOT_FOUND):
            client.count(first)
        assert client.count(client.start()) > 0


def test_serves_an_environment_written_in_lua(tmp_path):
    (tmp_path / "counter.lua").write_text(COUNTER)
    with serve("--env", str(tmp_path / "counter.lua")) as client:
        session = client.start(b"", uri="environment://default")
        with refused(Code.INTERNAL, "exploded"):
            client.step(session, ["add", "explode"])
        reply = client.step(session, ["add", "stop", "add"], ["distance"])
        assert (reply.has_ended, pb.Opaque.FromString(reply.observations[0].packed.message).data) == (True, b"8")


def test_outlives_bytes_that_are_not_http2(client):
    host, port = client.address.split(":")
    for seed in range(20):
        with socket.create_connection((host, port)) as raw:
            raw.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" * (seed % 2) + random.Random(seed).randbytes(300))
    assert client.count(client.start()) > 0


PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
DATA, HEADERS, SETTINGS, GOAWAY = 0, 1, 4, 7
END_STREAM, END_HEADERS = 1, 4
EMPTY_MESSAGE = bytes(5)


def frame(kind, flags=0, stream=0, payload=b""):
    return len(payload).to_bytes(3, "big") + bytes([kind, flags]) + stream.to_bytes(4, "big") + payload


GREETING = PREFACE + frame(SETTINGS)


def connect(client, greeting=GREETING):
    host, port = client.address.split(":")
    raw = socket.create_connection((host, port), timeout=60)
    raw.sendall(greeting)
    return raw


def frames(raw):
    """Yields the kind, flags and payload of each frame, until the server closes the connection."""
    with raw.makefile("rb") as stream:
        while head := stream.read(9):
            yield head[3], head[4], stream.read(int.from_bytes(head[:3], "big"))


def goaway_code(raw):
    return next(int.from_bytes(payload[4:8], "big") for kind, _, payload in frames(raw) if kind == GOAWAY)


def raw_call(client, body=EMPTY_MESSAGE, **changes):
    """Makes a call that grpcio would not, and returns the headers and trailers of the answer."""
    path = "/compiler_gym.CompilerGymService/GetVersion"
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": path,
        ":authority": "spec",
        "content-type": "application/grpc",
    }
    block = hpack.Encoder().encode({**headers, **changes})
    answer, decoder = {}, hpack.Decoder()
    with connect(client) as raw:
        raw.sendall(frame(HEADERS, END_HEADERS, 1, block) + frame(DATA, END_STREAM, 1, body))
        for kind, flags, payload in frames(raw):
            if kind == HEADERS:
                answer.update(decoder.decode(payload))
                if flags & END_STREAM:
                    break
    return answer


def test_takes_only_posts_of_grpcs_content_type(client):
    for content_type, status in [
        ("application/grpc+proto", "200"),
        ("application/grpc; charset=utf-8", "200"),
        ("application/grpc+json", "415"),
        ("application/grpc-web", "415"),
        ("text/plain", "415"),
    ]:
        assert raw_call(client, **{"content-type": content_type})[":status"] == status, content_type
    assert raw_call(client, **{":method": "PUT"})[":status"] == "405"


def test_refuses_compression_and_says_what_it_accepts(client):
    method = client.channel.unary_unary("/compiler_gym.CompilerGymService/Step")
    with refused(Code.UNIMPLEMENTED, "compressed"):
        method(bytes(10000), timeout=60, compression=grpc.Compression.Gzip)
    answer = raw_call(client, b"\1\0\0\0\0", **{"grpc-encoding": "gzip"})
    assert (answer["grpc-status"], answer["grpc-accept-encoding"]) == ("12", "identity")
    assert raw_call(client, **{"grpc-encoding": "gzip"})["grpc-status"] == "0"


def test_tells_a_malformed_message_from_a_wrong_number_of_messages(client):
    method = client.channel.stream_unary("/compiler_gym.CompilerGymService/GetVersion")
    for messages in ([], [b"", b""]):
        with refused(Code.UNIMPLEMENTED, "exactly one"):
            method(iter(messages), timeout=60)
    for body in (b"\0\0", b"\0\0\0\0\5ab", b"\1\0\0\0\0"):
        assert raw_call(client, body)["grpc-status"] == "13", body


def test_says_goaway_to_a_client_that_breaks_the_protocol(client):
    with connect(client, b"GET / HTTP/1.1\r\nHost: spec\r\n\r\n") as raw:
        assert goaway_code(raw) == 1  # PROTOCOL_ERROR


def test_says_goaway_and_fails_calls_as_unavailable_when_it_stops():
    with serve("--trust") as client, connect(client) as raw:
        session = client.start()
        threading.Timer(0.3, os.kill, (client.pid, signal.SIGTERM)).start()
        with refused(Code.UNAVAILABLE, "stopping"):
            client.step(session, ["default<O3>"] * 20000)
        assert goaway_code(raw) == 0


def test_refuses_connections_past_the_limit_and_takes_them_again_later():
    with serve() as client:
        with contextlib.ExitStack() as links:
            for _ in range(511):
                next(frames(links.enter_context(connect(client))))
            with refused(Code.RESOURCE_EXHAUSTED, "too many connections"):
                Client(client.address, client.pid)
            assert client.count(client.start()) > 0
            last = [links.enter_context(connect(client, b"")) for _ in range(65)][-1]
            assert goaway_code(last) in (0, 11)  # ENHANCE_YOUR_CALM, unless the others have timed out.
        while raw_call(client).get("grpc-status") != "0":
            time.sleep(0.05)


def test_eight_clients_get_no_wrong_result_while_workers_are_killed():
    def play(server, seed):
        client, chooser, seen = Client(server.address, server.pid), random.Random(seed), []
        for _ in range(3):
            session = client.start()
            for action in chooser.choices(client.actions[:100], k=25):
                for _ in range(50):  # A call whose worker is killed again and again fails, and may be repeated.
                    with contextlib.suppress(grpc.RpcError):
                        seen.append(client.step(session, [action], ["IrSha1"]).observations[0].text)
                        break
        return seen

    with serve() as quiet:
        expected = [play(quiet, seed) for seed in range(8)]
    with serve() as server, ThreadPoolExecutor(8) as threads:
        players, kills, chooser = [threads.submit(play, server, seed) for seed in range(8)], 0, random.Random(0)
        while not all(player.done() for player in players):
            time.sleep(0.1)
            with contextlib.suppress(OSError, IndexError):
                workers = [pid for pid in children(server.pid) if "worker" in Path(f"/proc/{pid}/comm").read_text()]
                os.kill(chooser.choice(workers), signal.SIGKILL)
                kills += 1
        assert kills > 0 and [player.result() for player in players] == expected


def test_a_client_never_gets_the_program_that_another_sent_under_its_uri(client):
    client.start()
    other = Client(client.address, client.pid)
    by_name = pb.StartRequest(benchmark={"uri": "benchmark://spec-v0/p"})
    with refused(Code.NOT_FOUND, "benchmark://spec-v0/p"):
        other.call("StartSession", by_name)
    other.start(b"define void @f() { ret void }")
    counts = [each.count(each.call("StartSession", by_name).session) for each in (client, other)]
    assert counts[0] > counts[1] == 1


def test_serves_the_inliner_on_a_clients_bitcode():
    source = ROOT / "datasets/starter-v0/sort.c"
    bitcode = subprocess.check_output(
        [CLANG, "-Oz", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", source, "-o-"]
    )
    with serve("--env", "llvm-inline", "--trust") as inliner:
        session = inliner.start(bitcode)
        plain = inliner.step(session, [], ["size"]).observations[0].integer
        assert not inliner.step(session, ["keep"]).has_ended
        last = inliner.step(session, ["keep"] * 100, ["size"])
        assert last.has_ended and last.observations[0].integer > plain
