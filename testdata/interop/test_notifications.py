"""Files are found by events from each cloud's queue, and the resources for that are managed."""

import base64
import json
import shutil
from functools import partial
from random import Random
from urllib.parse import quote_plus
from uuid import uuid4

import pytest
from azure.storage.queue import QueueClient

from harness.cloud import CloudStream
from harness.places import Folder
from harness.proxy import Gate
from harness.queues import (
    Messaging,
    azure_event,
    eventbridge_event,
    notifications,
    s3_event,
    under,
)
from harness.race import race
from harness.running import Running
from harness.servers import AZURE_ACCOUNT, AzuriteQueues, connection_string
from harness.stream import alluvia, options

KILLS = 20
SEED = 1
ODD_NAME = "d=1/a b+c%.json"
LIST_ON_START = options("cloudFiles.listOnStart=true")
# Parametrising `server` leaves out Azure, where no emulator creates events.
SELF_MADE = pytest.mark.parametrize("server", ["s3", "gcs"], indirect=True)


class Notified(CloudStream):
    """A stream with notifications, and with a first file for its first listing."""

    def __init__(self, folder, place, *settings):
        super().__init__(folder, place, place)
        self.settings = ["cloudFiles.useNotifications=true", *settings]
        self.land_named(["first.json"])

    def run_args(self, *flags, cache="cache"):
        return super().run_args(*options(*self.settings), *flags, cache=cache)

    def manage(self, verb, *flags, status=0):
        places = [self.source] if verb == "list" else [self.source, self.table]
        args = [verb, *places, "--json", *options(*self.settings), *flags]
        done = alluvia("notifications", *args, status=status)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def states(self, verb, *flags):
        return [step["state"] for step in self.manage(verb, *flags)]

    def queue(self):
        [ours] = [found for found in self.manage("list") if found["source"] == self.location()]
        return ours["queue"]

    def location(self):
        return str(self.source).rstrip("/")


def assert_by_events(summary, files):
    found = summary["discovery"], summary["listingCalls"], summary["filesLoaded"]
    assert found == ("events", 0, files)


def counts(summary):
    return {kind: count for kind, count in summary["events"].items() if count}


@pytest.fixture
def aws(servers):
    return Messaging(servers["s3"])


@pytest.fixture
def bucket(servers):
    return servers["s3"].bucket()


@pytest.fixture
def stream(bucket, tmp_path):
    return Notified(tmp_path, bucket)


@pytest.fixture
def queue(aws, stream):
    """A queue that the stream names, and that nothing feeds. The first listing is over."""
    url = aws.new_queue()
    stream.settings.append(f"cloudFiles.queueUrl={url}")
    stream.run()
    return url


@pytest.fixture
def gate(servers, stream):
    with Gate(servers["s3"]) as gate:
        stream.settings.append(f"cloudFiles.queueEndpoint={gate.url}")
        yield gate


@pytest.fixture(scope="module")
def azure_queues(servers, tmp_path_factory):
    with AzuriteQueues(tmp_path_factory.mktemp("queues")) as queues:
        endpoint = f"{queues.url}/{AZURE_ACCOUNT}"
        yield f"{connection_string(servers['azure'].port)};QueueEndpoint={endpoint}"


@SELF_MADE
def test_scheduled_runs_set_up_and_then_load_by_events(server, tmp_path):
    stream = Notified(tmp_path, server.bucket(), "cloudFiles.projectId=test")
    first = stream.run()
    assert (first["listingReason"], first["filesLoaded"]) == ("first start", 1)

    stream.land_named(["plain.json", ODD_NAME])
    second = stream.run(cache="empty")
    assert_by_events(second, 2)
    assert counts(second) == {"messages": 2}

    third = stream.run(*LIST_ON_START)
    assert (third["listingReason"], third["filesListed"], third["batches"]) == ("listOnStart", 3, 0)
    assert counts(third) == {}
    stream.assert_each_record_once()


@SELF_MADE
def test_a_running_stream_loads_by_events(server, tmp_path):
    stream = Notified(tmp_path, server.bucket(), "cloudFiles.projectId=test")
    with Running(stream) as running:
        assert running.until_rows(2)["listingReason"] == "first start"
        for name in "plain.json", ODD_NAME:
            stream.land_named([name])
            assert_by_events(running.until_rows(len(stream.ids)), 1)
    assert len(running.summaries) == 3
    stream.assert_each_record_once()


def test_messages_that_lead_to_nothing_are_counted_and_acknowledged(aws, bucket, stream, queue):
    stream.land_named([ODD_NAME])
    aws.send(
        queue,
        json.dumps({"Service": "Amazon S3", "Event": "s3:TestEvent", "Bucket": bucket.bucket}),
        "not an event",
        *(s3_event(stream.source, name) for name in (ODD_NAME, ODD_NAME, "first.json", "no.json")),
        s3_event(bucket / "landing2", "other.json"),
    )
    done = alluvia(*stream.run_args())
    summary = json.loads(done.stdout)

    assert_by_events(summary, 1)
    expected = {"messages": 7, "tests": 1, "junk": 1, "repeats": 2, "gone": 1, "otherPaths": 1}
    assert counts(summary) == expected
    assert "not an event" in done.stderr
    assert aws.length(queue) == 0
    stream.assert_each_record_once()


def test_an_empty_object_is_looked_at_again_with_no_event(aws, stream, queue):
    def announce_empty(name):
        stream.source.put(name, b"")
        aws.send(queue, s3_event(stream.source, name))

    announce_empty("scheduled.json")
    assert_by_events(stream.run(), 0)
    assert aws.length(queue) == 0
    stream.land_named(["scheduled.json"])
    assert_by_events(stream.run(cache="empty"), 1)

    with Running(stream) as running:
        announce_empty("running.json")
        running.until(lambda: aws.length(queue) == 0)
        stream.land_named(["running.json"])
        assert_by_events(running.until_rows(2), 1)
    stream.assert_each_record_once()


@pytest.mark.parametrize("parallelism", [1, 4])
def test_a_named_queue_is_fed_straight_by_s3(aws, stream, queue, parallelism):
    before = aws.resources()
    aws.feed(queue, stream.source)
    stream.land_files(45)

    summary = stream.run(*options(f"cloudFiles.fetchParallelism={parallelism}"))

    assert_by_events(summary, 45)
    assert counts(summary) == {"messages": 46, "tests": 1}
    assert (aws.length(queue), aws.resources()) == (0, before)
    assert set(stream.states("check")) == {"ok"}
    stream.assert_each_record_once()


def test_eventbridge_keys_may_be_encoded_or_not(aws, stream, queue):
    stream.land_named([ODD_NAME, "a+b.json"])
    event = partial(eventbridge_event, stream.source)
    aws.send(queue, event(quote_plus(ODD_NAME, safe="/")), event("a+b.json"))
    aws.send(queue, event("first.json", "Object Deleted"))

    assert_by_events(stream.run(), 2)
    assert aws.length(queue) == 0
    stream.assert_each_record_once()


@pytest.mark.parametrize(
    "stray",
    ["a//b.json", "/a/b.json", "a\0.json", "a" * 300 + ".json"],
    ids=["two_slashes", "first_slash", "nul", "long"],
)
def test_path_rewrites_lead_to_a_folder_that_cannot_have_every_key(aws, bucket, tmp_path, stray):
    queue, mount = aws.new_queue(), Folder(tmp_path / "mount")
    rewrites = json.dumps({f"{bucket.bucket}/export": str(mount)})
    settings = f"cloudFiles.queueUrl={queue}", f"cloudFiles.pathRewrites={rewrites}"
    stream = Notified(tmp_path, mount, *settings)
    stream.run()

    names = ODD_NAME, "a/b.json"
    stream.land_named(names)
    aws.send(queue, *(s3_event(bucket / "export/landing", name) for name in (stray, *names)))

    assert_by_events(stream.run(), 2)
    assert aws.length(queue) == 0
    stream.assert_each_record_once()


def test_a_table_that_was_put_back_gets_its_acknowledged_files_again(stream, tmp_path):
    stream.table, table, copy = Folder(tmp_path) / "table", tmp_path / "table", tmp_path / "copy"
    stream.run()
    shutil.copytree(table, copy)
    stream.land_named(["undone.json"])
    assert_by_events(stream.run(), 1)
    [status] = table.rglob("status.json")
    shutil.copy(status, copy / status.relative_to(table))
    shutil.rmtree(table)
    copy.rename(table)

    stream.land_named(["later.json"])

    assert stream.run().get("listingReason") == "the table was put back"
    stream.assert_each_record_once()


@SELF_MADE
def test_a_queue_that_was_made_again_brings_a_listing(server, tmp_path):
    stream = Notified(tmp_path, server.bucket(), "cloudFiles.projectId=test")
    stream.run()
    stream.manage("teardown")
    stream.land_named(["unannounced.json"])
    stream.manage("setup")

    assert stream.run()["filesFoundByListing"] == 1


def test_setup_and_teardown_leave_others_resources_alone(aws, bucket, stream):
    foreign = aws.new_queue("alluvia-")
    aws.feed(foreign, bucket / "other")
    others = aws.resources(), notifications(bucket)

    assert stream.states("setup", "--dry-run") == ["would create"] * 4
    assert (aws.resources(), notifications(bucket)) == others
    assert stream.states("setup") == ["created"] * 4
    made = aws.resources(), notifications(bucket)
    assert len(made[0] - others[0]) == 3
    assert made[1]["QueueConfigurations"] == others[1]["QueueConfigurations"]

    assert stream.states("setup") == ["exists"] * 4
    assert set(stream.states("check")) == {"ok"}
    listed = {found["queue"] for found in stream.manage("list")}
    assert listed & (made[0] - others[0]) == {stream.queue()}
    assert foreign not in listed
    assert stream.states("teardown", "--dry-run") == ["would remove"] * 4
    assert stream.states("teardown", "--stream", "another") == ["absent"] * 4
    assert (aws.resources(), notifications(bucket)) == made

    assert stream.states("teardown") == ["removed"] * 4
    assert (aws.resources(), notifications(bucket)) == others
    assert stream.states("teardown") == ["absent"] * 4


def test_resources_are_tagged_and_admit_only_the_bucket(aws, bucket, stream):
    stream.manage("setup", *options("cloudFiles.resourceTag.Team=data"))
    queue, [rule] = stream.queue(), notifications(bucket)["TopicConfigurations"]
    topic, attributes = rule["TopicArn"], aws.attributes(queue)

    assert (rule["Events"], rule["Filter"]) == (["s3:ObjectCreated:*"], under(stream.source))
    assert int(attributes["MessageRetentionPeriod"]) == 14 * 24 * 3600
    tags = {"vendor": "alluvia", "path": stream.location(), "streamId": "default", "Team": "data"}
    tags["table"] = str(stream.table).rstrip("/")
    assert aws.sqs.list_queue_tags(QueueUrl=queue)["Tags"] == tags
    topic_tags = aws.sns.list_tags_for_resource(ResourceArn=topic)["Tags"]
    assert {tag["Key"]: tag["Value"] for tag in topic_tags} == tags

    [to_queue] = json.loads(attributes["Policy"])["Statement"]
    assert to_queue["Principal"] == {"Service": "sns.amazonaws.com"}
    assert (to_queue["Action"], to_queue["Resource"]) == ("sqs:SendMessage", attributes["QueueArn"])
    assert to_queue["Condition"] == {"ArnEquals": {"aws:SourceArn": topic}}
    policy = aws.sns.get_topic_attributes(TopicArn=topic)["Attributes"]["Policy"]
    [to_topic] = json.loads(policy)["Statement"]
    assert to_topic["Principal"] == {"Service": "s3.amazonaws.com"}
    assert (to_topic["Action"], to_topic["Resource"]) == ("sns:Publish", topic)
    assert to_topic["Condition"]["ArnLike"] == {"aws:SourceArn": f"arn:aws:s3:::{bucket.bucket}"}


def test_check_names_a_broken_link_and_a_run_mends_it(aws, bucket, stream):
    stream.run()
    topic = notifications(bucket)["TopicConfigurations"][0]["TopicArn"]
    [subscription] = aws.sns.list_subscriptions_by_topic(TopicArn=topic)["Subscriptions"]
    aws.sns.unsubscribe(SubscriptionArn=subscription["SubscriptionArn"])
    stream.land_named(["unannounced.json"])

    [broken] = [step for step in stream.manage("check", status=1) if step["state"] != "ok"]
    assert "subscription" in broken["link"]
    assert "does not exist" in broken["problem"]

    summary = stream.run()
    assert (summary["listingReason"], summary["filesFoundByListing"]) == ("new subscription", 1)
    assert set(stream.states("check")) == {"ok"}


def test_a_nesting_prefix_is_refused_and_its_topic_can_be_shared(aws, bucket, stream):
    topic = aws.sns.create_topic(Name=uuid4().hex)["TopicArn"]
    rule = {"Id": "audit-trail", "TopicArn": topic, "Events": ["s3:ObjectCreated:*"]}
    bucket.client.put_bucket_notification_configuration(
        Bucket=bucket.bucket, NotificationConfiguration={"TopicConfigurations": [rule]}
    )
    others = aws.resources(), notifications(bucket)

    message, remedy = stream.refusal(), f"cloudFiles.snsTopicArn={topic}"
    assert "audit-trail" in message
    assert remedy in message
    assert (aws.resources(), notifications(bucket)) == others
    assert stream.table.names() == []

    stream.settings.append(remedy)
    stream.run()
    stream.land_named([ODD_NAME])
    bucket.put("elsewhere/other.json", b"{}")
    summary = stream.run()
    assert_by_events(summary, 1)
    assert counts(summary) == {"messages": 1}

    assert stream.states("teardown") == ["removed"] * 2
    assert (aws.resources(), notifications(bucket)) == others


@pytest.mark.parametrize("trigger", [(), ("--trigger", "0")], ids=["scheduled", "running"])
def test_a_missing_named_queue_fails_at_the_start(aws, stream, trigger):
    missing = aws.new_queue() + "-missing"
    args = stream.run_args(*options(f"cloudFiles.queueUrl={missing}"), *trigger)
    message = alluvia(*args, status=1).stderr
    assert missing in message
    assert "leave the option out" in message
    assert stream.table.names() == []


def test_a_stream_lists_while_its_queue_is_away(aws, stream, queue):
    # moto does not end a long poll when its queue is deleted, and an interval makes those short.
    with Running(stream, "--trigger", "1s", *LIST_ON_START) as running:
        running.until(lambda: running.summaries)
        aws.sqs.delete_queue(QueueUrl=queue)
        stream.land_named(["meanwhile.json"])
        assert running.until_rows(2)["listingReason"] == "no events"
        assert "no events are arriving" in running.notes()

        aws.sqs.create_queue(QueueName=queue.rpartition("/")[2])
        aws.feed(queue, stream.source)
        running.until(lambda: running.summaries[-1].get("listingReason") == "changed queue")
        assert "events are arriving again" in running.notes()
        stream.land_named(["afterwards.json"])
        assert_by_events(running.until_rows(4), 1)
    stream.assert_each_record_once()


@pytest.mark.parametrize("action", ["GetQueueAttributes", "ReceiveMessage", "DeleteMessageBatch"])
def test_a_missing_permission_fails_at_the_start(stream, queue, gate, action):
    gate.denied.add(action)
    message = stream.refusal()
    assert queue in message
    assert f"sqs:{action.removesuffix('Batch')}" in message


def test_a_stream_lists_while_it_may_not_receive(stream, queue, gate):
    with Running(stream, "--trigger", "1s", *LIST_ON_START) as running:
        running.until(lambda: running.summaries)
        gate.denied.add("ReceiveMessage")
        running.until(lambda: "sqs:ReceiveMessage" in running.notes())
        stream.land_named(["meanwhile.json"])
        running.until_rows(2)
        assert running.notes().count("events are arriving again") == 0
    stream.assert_each_record_once()


def test_racing_copies_survive_kills(stream):
    stream.run()
    land = partial(stream.land_files, 4)
    race(stream, "--trigger", "0", kills=KILLS, seconds=0.5, land=land, random=Random(SEED))
    assert stream.table.delta().version() > 0, "the runs were killed too early to prove anything"

    summary = stream.run(*options("cloudFiles.backfillInterval=1ms"))

    assert summary["listingReason"] == "backfill"
    stream.assert_each_record_once()


@pytest.mark.parametrize("cloud_events", [False, True], ids=["event_grid", "cloud_events"])
def test_azure_messages(servers, azure_queues, cloud_events, tmp_path, monkeypatch):
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", azure_queues)
    queue = QueueClient.from_connection_string(azure_queues, f"q{uuid4().hex}")
    queue.create_queue()
    name = f"cloudFiles.queueName={queue.queue_name}"
    stream = Notified(tmp_path, servers["azure"].bucket(), name)
    event = partial(azure_event, stream.source, cloud_events=cloud_events)
    stream.run()

    stream.land_named([ODD_NAME, "base64.json", "re named+%.json"])
    queue.send_message(event(ODD_NAME, "BlobCreated"))
    queue.send_message(base64.b64encode(event("base64.json", "BlobCreated").encode()).decode())
    queue.send_message(event("re named+%.json", "BlobRenamed"))
    queue.send_message("<not an event>")
    # This receives the messages and puts them back, which must not change them.
    assert set(stream.states("check")) == {"ok"}
    summary = stream.run()
    assert_by_events(summary, 3)
    assert counts(summary) == {"messages": 4, "junk": 1}

    with Running(stream) as running:
        stream.land_named(["new folder/a.json", "new folder/deep/b.json"])
        stream.source.put("new folder2/unannounced.json", b'{"id": -1}')
        queue.send_message(event("new folder", "DirectoryRenamed"))
        summary = running.until_rows(4)
    assert (summary["discovery"], summary["filesLoaded"]) == ("events", 2)
    assert queue.get_queue_properties().approximate_message_count == 0
    stream.assert_each_record_once()
