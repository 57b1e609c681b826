import pytest

from ingest.files.opening import InputError
from ingest.signals import Exit
from tests.support.objects import START

HEADER = "NAME READY STATUS RESTARTS AGE\n"


@pytest.mark.parametrize(
    ("row", "phase", "reason", "containers"),
    [
        ("1/1 Running 0", "Running", "", [(False, "running", "", None)]),
        ("0/1 Pending 0", "Pending", "", []),
        ("0/1 ContainerCreating 0", "Pending", "", [(False, "waiting", "ContainerCreating", None)]),
        ("0/1 ErrImagePull 0", "Pending", "", [(False, "waiting", "ErrImagePull", None)]),
        ("0/1 CrashLoopBackOff 8", "Running", "", [(False, "waiting", "CrashLoopBackOff", Exit(-1))]),
        ("1/1 Running 3 (2m ago)", "Running", "", [(False, "running", "", Exit(-1, finished=START - 120))]),
        ("0/1 Error 0", "Failed", "", [(False, "terminated", "", Exit(-1, "Error"))]),
        ("0/1 OOMKilled 2", "Running", "", [(False, "terminated", "", Exit(-1, "OOMKilled"))]),
        ("0/1 ExitCode:3 0", "Failed", "", [(False, "terminated", "", Exit(3))]),
        ("0/1 Completed 0", "Succeeded", "", [(False, "terminated", "", Exit(0, "Completed"))]),
        ("0/1 Init:Error 1", "Pending", "", [(True, "terminated", "", Exit(-1, "Error"))]),
        ("0/1 Init:ImagePullBackOff 0", "Pending", "", [(True, "waiting", "ImagePullBackOff", None)]),
        ("0/1 Init:0/2 0", "Pending", "", [(False, "waiting", "PodInitializing", None)]),
        ("0/1 Evicted 0", "Failed", "Evicted", []),
        ("0/1 UnexpectedAdmissionError 0", "Failed", "UnexpectedAdmissionError", []),
        ("0/1 OutOfnvidia.com/gpu 0", "Failed", "OutOfnvidia.com/gpu", []),
    ],
)
def test_a_pod_row_says_what_its_status_column_says(read, row, phase, reason, containers):
    pod = read(f"{HEADER}web {row} 5m").objects["web"]
    assert (pod.phase, pod.reason, pod.ready) == (phase, reason, row.startswith("1/1"))
    assert [(each.init, each.state, each.reason, each.exit) for each in pod.containers] == containers
    assert (pod.created, pod.spec.restart_policy, pod.deleting) == (START - 300, "", None)


def test_a_terminating_row_claims_no_delay(read):
    assert read(f"{HEADER}web 1/1 Terminating 0 9d").objects["web"].deleting == START


def test_rows_of_a_watch_end_in_the_last_and_remember_how_the_run_ended(read):
    rows = ["1/1 Running 0 5m", "0/1 OOMKilled 0 6m", "0/1 CrashLoopBackOff 1 (8s ago) 7m"]
    (container,) = read(HEADER + "\n".join(f"web {row}" for row in rows)).objects["web"].containers
    assert (container.reason, container.exit) == ("CrashLoopBackOff", Exit(-1, "OOMKilled", finished=START - 8))


def test_rows_that_lost_their_header_are_read_by_shape(read):
    objects = read("""
        $ kubectl get all -A -o wide | grep api
        prod   pod/api-0   0/2   Init:0/1   0   17m   <none>   pool-5   <none>   <none>
        prod   deployment.apps/api   1/3   3   1   2d
        prod   service/api   ClusterIP   10.0.0.1   <none>   80/TCP   2d
    """).objects
    assert (list(objects), objects["api-0"].node) == (["api-0", "api"], "pool-5")
    assert (objects["api"].ref.namespace, objects["api"].counts) == ("prod", {"desired": 3, "current": 3, "ready": 1})


@pytest.mark.parametrize(
    ("resource", "header", "row", "kind", "state"),
    [
        ("jobs", "COMPLETIONS DURATION AGE", "1/1 4m 9m", "Job", "succeeded"),
        ("job", "STATUS COMPLETIONS DURATION AGE", "Failed 0/1 4m 9m", "Job", "failed"),
        ("jobs", "DESIRED SUCCESSFUL AGE", "1 0 9m", "Job", "active"),
        ("tfjobs.kubeflow.org", "STATE AGE", "Succeeded 9m", "TFJob", "succeeded"),
        ("trials", "TYPE STATUS AGE", "Created True 9m", "Trial", "new"),
        ("wf", "STATUS AGE MESSAGE", "Failed 9m child failed after 3m", "Workflow", "failed"),
        (
            "sparkapp",
            "STATUS ATTEMPTS START FINISH AGE",
            "FAILED 1 <no value> <no value> 9m",
            "SparkApplication",
            "failed",
        ),
        ("cj", "SCHEDULE SUSPEND ACTIVE LAST SCHEDULE AGE", "0 3 * * * True 0 4m 9m", "CronJob", "suspended"),
    ],
)
def test_a_workload_row_gives_its_state(read, resource, header, row, kind, state):
    run = read(f"$ kubectl get {resource}\nNAME {header}\nrun {row}").objects["run"]
    assert (run.ref.kind, run.state, run.created) == (kind, state, START - 540)


def test_a_row_with_no_state_column_names_an_owner_and_claims_no_state(read):
    reading = read(
        f"$ kubectl get mpijobs\nNAME AGE\nring 9m\n$ kubectl get po\n{HEADER}ring-worker-0 1/1 Running 0 9m"
    )
    assert [str(each.owner) for each in reading.objects.values()] == ["MPIJob default/ring"]


def test_nodes_and_claims(read):
    objects = read("""
        NAME   STATUS                        ROLES    AGE   VERSION
        a      NotReady,SchedulingDisabled   <none>   9d    v1.15.11
        NAME   STATUS    VOLUME   CAPACITY   ACCESS MODES   STORAGECLASS   AGE
        data   Pending                                      fast           15m
    """).objects
    assert (objects["a"].cordoned, [each.type for each in objects["a"].conditions]) == (True, ["Ready"])
    assert (objects["data"].phase, objects["data"].storage_class) == ("Pending", "fast")


def test_a_selector_and_the_labels_column_give_labels(read):
    text = "$ kubectl get po -l a=b,c!=d --show-labels\nNAME READY STATUS RESTARTS AGE LABELS\nx 1/1 Running 0 1m e=f"
    assert read(text).objects["x"].labels == {"a": "b", "e": "f"}


def test_prose_after_a_table_is_not_a_row(read):
    reading = read(f"{HEADER}web 1/1 Running 0 5m\nit has been like this for 5m\nwhy")
    assert (list(reading.objects), reading.warnings, reading.listed) == (["web"], [], set())


def test_a_table_of_unknown_kind_is_no_verdict(read):
    with pytest.raises(InputError, match="a table whose kind no command gives"):
        read("NAME STATE AGE\nmnist Running 5m")


@pytest.mark.parametrize("nothing", ["<none>", "<nil>"])
def test_a_line_with_no_name_is_not_a_row(read, nothing):
    assert list(read(f"{HEADER}web 1/1 Running 0 5m\n{nothing} Scheduled 16m").objects) == ["web"]
