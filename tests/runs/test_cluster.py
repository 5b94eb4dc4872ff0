"""A real Dask cluster with worker processes, all on the loopback interface."""

import os
import signal
import socket
import time
from contextlib import suppress
from pathlib import Path

import dask
import pytest
from distributed import Client, LocalCluster

import cardiuq as cq
from cardiuq.cli.study_file import read_study
from cardiuq.runs import cluster
from cardiuq.runs.runner import Execution, Runner

UNIT = {"a": (0, 1), "b": (0, 1)}
STUDY = """
[model]
command = "bash sum.sh {{a}} {{b}}"
[parameters]
a = [0, 1]
b = [0, 1]
[execution]
"""
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(**options, **LOOPBACK) as local, Client(local) as connected:
        yield connected


def test_a_killed_worker_costs_only_its_run_in_flight(client, tmp_path):
    calls, killed, caller = str(tmp_path / "calls"), str(tmp_path / "killed"), os.getpid()

    def model(a, b):
        if os.getpid() != caller:
            with Path(calls).open("a") as file:
                print(a, file=file)
            time.sleep(0.05)
            with suppress(FileExistsError):
                if len(Path(calls).read_text().split()) >= 8:
                    Path(killed).mkdir()
                    os.kill(os.getpid(), signal.SIGKILL)
        return (a + b) ** 5

    options = {"budget": 20, "tolerance": 0}
    study = cq.propagate(model, UNIT, executor=client, store="runs", **options)
    made = Path(calls).read_text().split()
    assert Path(killed).exists()
    assert len(set(made)) == 20
    assert len(made) in (21, 22)  # a result that had not yet left the worker is lost too
    assert study.data.identical(cq.propagate(model, UNIT, **options).data)


def test_time_limits_and_retries_hold_on_workers(client, evaluate, tmp_path):
    calls = str(tmp_path / "calls")

    def model(a):
        with Path(calls).open("a") as file:
            print(a, file=file)
        return time.sleep(a) or a

    hung, good = evaluate(model, [600, 0], executor=client, time_limit=1.5, retries=1)
    assert "time limit" in hung.error
    assert good.ok
    assert Path(calls).read_text().split().count("600") == 2


def test_ctrl_c_ends_the_runs_in_flight_on_workers(client, evaluate, eventually, all_ended):
    line = "[ {{a}} = 0 ] || { echo $$ >> {{here}}/pids; exec sleep 600; }; echo 1"
    model = cq.Command(line, shell=True)
    with (
        pytest.raises(KeyboardInterrupt),
        Runner(model, None, Execution(executor=client)) as runner,
    ):
        runner.start([{"a": 1}])
        assert eventually(lambda: Path("pids").exists() and Path("pids").read_text())
        raise KeyboardInterrupt
    assert all_ended("pids")
    assert evaluate(model, [0], executor=client)[0].ok


def test_a_study_file_names_a_scheduler(client, write):
    write("sum.sh", 'awk "BEGIN { print $1 + 2 * $2 }"')
    study = read_study(
        write("study.toml", f'{STUDY}scheduler = "{client.scheduler.address}"')
    ).run()
    assert study.first_order.values == pytest.approx([0.2, 0.8], abs=1e-3)


def test_a_scheduler_that_is_down_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf, pytest.raises(cq.InputError, match="Cannot reach"):
        deaf.bind(("127.0.0.1", 0))
        cluster.scheduler_client(f"tcp://127.0.0.1:{deaf.getsockname()[1]}").__enter__()


@pytest.fixture
def queue_study(write, tmp_path, monkeypatch):
    """Stand-ins for the queue's programs are looked for in the folder "bin"."""
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}{os.pathsep}{os.environ['PATH']}")
    loopback = next(name for _, name in socket.if_nameindex() if name.startswith("lo"))
    job = f'memory = "4 GB"\nwalltime = "02:00:00"\nqueue = "short"\ninterface = "{loopback}"'
    return lambda system: read_study(
        write("study.toml", f"{STUDY}workers = 1\n[execution.{system}]\n{job}")
    )


def test_jobs_in_a_stand_in_for_slurm_are_renewed_and_cancelled(
    queue_study, write, all_ended, monkeypatch
):
    monkeypatch.setattr(cluster, "RENEW_SECONDS", 0.2)
    # The first job meets its wall time in its first run.
    write(
        "sum.sh",
        """
        mkdir "$CARDIUQ_HERE/ended" && kill -KILL -- -$(head -1 "$CARDIUQ_HERE/pids")
        awk "BEGIN { print $1 + 2 * $2 }"
        """,
    )
    write(
        "bin/sbatch",
        """
        #!/bin/sh
        cp "$1" job.sh
        setsid bash job.sh > job.log 2>&1 &
        echo $! >> pids
        echo Submitted batch job $!
        """,
    )
    write("bin/scancel", "#!/bin/bash\nkill -KILL -- -$1; exit 0")
    with dask.config.set({"distributed.deploy.lost-worker-timeout": "100ms"}):
        study = queue_study("slurm").run()
    assert len(Path("pids").read_text().split()) == 2
    assert study.first_order.values == pytest.approx([0.2, 0.8], abs=1e-3)
    for text in ("#SBATCH -p short", "#SBATCH -t 02:00:00", "tls://127.0.0.1"):
        assert text in Path("job.sh").read_text()
    assert all_ended("pids")
    assert not list(Path().glob(".cardiuq-keys*"))


def test_a_job_that_a_stand_in_for_pbs_refuses_is_reported(queue_study, write):
    write("bin/qsub", '#!/bin/sh\ncp "$1" job.sh; echo Unknown queue >&2; exit 1')
    with pytest.raises(cq.InputError, match=r"(?s)PBS queue refused.*Unknown queue"):
        queue_study("pbs").run()
    assert "#PBS -q short" in Path("job.sh").read_text()
