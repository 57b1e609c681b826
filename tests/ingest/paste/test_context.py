"""What comes from around the output: prompts, namespaces, owners, and whose log a log is."""

import pytest

ROW = "web 0/1 Error 0 5m"


@pytest.mark.parametrize(
    "line",
    [
        "kubectl get pods -n ml",
        "$ k -n=ml get po",
        "[root@m1 hp]# oc get pod --namespace ml",
        "(env) \u279c  jobs git:(main) kubectl get pods -nml",
        "PS C:\\Users\\me> kubectl.exe get pods --namespace=ml",
        "me@box:~$ sudo microk8s kubectl --context prod get pods \\\n  -n ml",
        "Every 2.0s: kubectl get pods \u2013n ml",
        "When I run `kubectl get pods -n ml` I see:",
    ],
)
def test_the_prompt_line_gives_the_namespace(read, line):
    assert read(f"{line}\n{ROW}").objects["web"].ref.namespace == "ml"


@pytest.mark.parametrize(
    ("others", "namespace"), [([], "default"), (["ml"], "ml"), (["ml", "cv"], "default"), (["kube-system"], "default")]
)
def test_with_no_namespace_the_only_other_one_is_taken(read, others, namespace):
    text = ROW + "".join(f"\n$ kubectl get po -n {each}\nother 1/1 Running 0 5m" for each in others)
    assert read(text).objects["web"].ref.namespace == namespace


@pytest.mark.parametrize(
    ("pod", "beside", "chain"),
    [
        ("api-5d8f7c9b6-x7k2p", "", ["ReplicaSet api-5d8f7c9b6", "Deployment api"]),
        ("sync-28911240-x7k2p", "", ["Job sync-28911240", "CronJob sync"]),
        ("fit-x7k2p", "", []),
        ("redis-master-0", "", []),
        ("my-first-model", "", []),
        ("fit-x7k2p", "job/fit", ["Job fit"]),
        ("fit-x7k2p", "daemonset/fit", ["DaemonSet fit"]),
        ("fit-v2-x7k2p", "job/fit", []),
        ("fit-worker-0", "tfjob/fit", ["TFJob fit"]),
        ("fit-launcher-x7k2p", "mpijob/fit", ["Job fit-launcher", "MPIJob fit"]),
        ("fit-node-0-1-x7k2p", "trainjob/fit", ["Job fit-node-0", "TrainJob fit"]),
        ("lab-0", "notebook/lab", ["StatefulSet lab", "Notebook lab"]),
        ("etl-load-2917730641", "workflow/etl", ["Workflow etl"]),
        ("hp-5hn8xw2q-x7k2p", "trial/hp-5hn8xw2q", ["Job hp-5hn8xw2q", "Trial hp-5hn8xw2q"]),
        ("hp-5hn8xw2q-x7k2p", "experiment/hp", ["Job hp-5hn8xw2q", "Trial hp-5hn8xw2q", "Experiment hp"]),
    ],
)
def test_generated_names_give_the_owners(read, pod, beside, chain):
    reading = read(f"{pod} 0/1 Error 0 5m\n" + (beside and f"1m Normal Synced {beside} done"))
    found, owner = [], reading.objects[pod].owner
    while owner:
        found.append(str(owner).replace("default/", ""))
        owner = reading.links.get(str(owner))
    assert found == chain


def test_an_event_that_says_who_created_a_pod_outranks_its_name(read):
    reading = read("1m Normal SuccessfulCreate job/fit Created pod: api-5d8f7c9b6-x7k2p")
    assert reading.links == {}
    reading = read(
        "1m Normal SuccessfulCreate job/fit Created pod: api-5d8f7c9b6-x7k2p\napi-5d8f7c9b6-x7k2p 0/1 Error 0 1m"
    )
    assert reading.objects["api-5d8f7c9b6-x7k2p"].owner.name == "fit"


def test_no_owner_is_guessed_for_a_pod_described_without_one(read):
    text = "Name: api-5d8f7c9b6-x7k2p\nNamespace: ml\nLabels: <none>\nStatus: Running"
    assert read(text).objects["api-5d8f7c9b6-x7k2p"].owner is None


@pytest.mark.parametrize(
    ("text", "logs"),
    [
        ("$ kubectl logs web\nboom", {("web", ""): "boom"}),
        ("$ kubectl logs -f pod/web --tail 5 -c main\nboom\n^C", {("web", "main"): "boom"}),
        ('$ kubectl logs web\nDefaulted container "a" out of: a, b\nboom', {("web", "a"): "boom"}),
        ("$ kubectl logs web -p\nboom\n$ kubectl logs web\nstarting", {("web", ""): "boom"}),
        ("$ kubectl logs web\n$", {("web", ""): ""}),
        ("$ kubectl logs web", {}),
        ("$ kubectl logs web > out.txt\n$", {}),
        ('$ kubectl logs web\nError from server (BadRequest): container "a" is waiting to start', {}),
        ("```\nkubectl logs web\n```\ngives\n```\nboom\n```\nWhy?", {("web", ""): "boom"}),
        ("[pod/web/a] one\n[pod/db/b] two\n[pod/web/a] three", {("web", "a"): "one\nthree", ("db", "b"): "two"}),
        ("$ kubectl logs -l app=web\nboom", {("web", ""): "boom"}),
    ],
)
def test_a_log_goes_to_its_pod_and_container(read, text, logs):
    assert read(f"{ROW}\n{text}").logs == logs


def test_a_log_is_redacted(read):
    (text,) = read(f"{ROW}\n$ kubectl logs web\nlogin with password=swordfish1 failed").logs.values()
    assert ("swordfish1" in text, text.endswith("failed")) == (False, True)


def test_only_output_that_was_not_understood_is_worth_a_warning(read):
    reading = read(f"""\
        Some prose.
        $ kubectl apply -f job.yaml
        job.batch/fit created
        $ kubectl get pods -n other
        No resources found in other namespace.
        $ kubectl get pod web -o jsonpath={{.spec}}
        swordfish
        $ kubectl get serviceaccounts
        NAME SECRETS AGE
        default 2 30d
        $ kubectl get pods
        {ROW}
    """)
    (warning,) = reading.warnings
    assert warning.startswith("Could not read the output of kubectl get in ")
    assert warning.endswith("input-0, line 6.")
