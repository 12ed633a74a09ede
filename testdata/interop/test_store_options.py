"""Mixed stores, accounts, encryption and storage tiers; wrong locations and credentials."""

import gzip
import io
import json
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qs, quote
from urllib.request import urlopen

import boto3
import pyarrow.parquet as pq
import pytest
from azure.storage.blob import generate_container_sas

from harness.cloud import CloudStream
from harness.race import miscounted
from harness.servers import (
    AWS_KEY,
    AWS_SECRET,
    AZURE_ACCOUNT,
    AZURE_KEY,
    REGION,
    Moto,
    connection_string,
)
from harness.stream import alluvia, options

WRONG_KEY = "d3JvbmctYXp1cmUta2V5"


@pytest.fixture
def moto(servers, tmp_path, monkeypatch):
    """A server of the test's own, since moto reports its state only as a whole."""
    with Moto(tmp_path) as server:
        server.direct(monkeypatch, server.port)
        yield server


def load_twice(stream, *flags):
    """Load new files twice, so that the second run must read what the first one stored."""
    for cache in "first", "second":
        stream.land_files(3)
        assert stream.run(*flags, cache=cache)["filesLoaded"] == 3


def sas(place, key=AZURE_KEY):
    """Return a SAS for the place's container, and its signature in both spellings."""
    token = generate_container_sas(
        AZURE_ACCOUNT,
        place.client.container_name,
        account_key=key,
        permission="racwdl",
        expiry=datetime.now(UTC) + timedelta(days=1),
    )
    [signature] = parse_qs(token)["sig"]
    return token, [signature, quote(signature), quote(signature, safe="")]


def readable(name, data):
    """Undo the compression that would hide a secret from a search."""
    if name.endswith(".parquet"):
        return str(pq.read_table(io.BytesIO(data)).to_pylist()) + data.decode("latin-1")
    return (gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data).decode()


def assert_secrets_kept(stream, source, table, flags, secrets):
    """Use every verb, on good files and a bad one, and search all that it prints and stores."""
    stream.land_files(12)
    stream.source.put("bad.json.gz", b"\x1f\x8b damaged")
    run = ["run", source, table, "--cache-dir", stream.folder, "-o", "maxFilesPerTrigger=1"]
    runs = [alluvia(*run, *flags, status=3)]
    for verb in run, ["files", table], ["head", table], ["verify", table]:
        runs += [alluvia(*verb, *flags), alluvia(*verb, *flags, "--json")]
    runs.append(alluvia("run", source.replace("landing", "other"), *run[2:], *flags, status=1))
    assert miscounted(stream.table, stream.ids) == {}

    texts = {" ".join(done.args): done.stdout + done.stderr for done in runs}
    texts |= {name: readable(name, data) for name, data in stream.table.contents().items()}
    assert [name for name, text in texts.items() if any(s in text for s in secrets)] == []


@pytest.mark.parametrize("stores", ["s3-azure-gcs", "azure-gcs-s3", "gcs-s3-azure"])
def test_source_table_and_checkpoint_on_three_stores(servers, tmp_path, stores):
    source, table, checkpoint = (servers[name].bucket() for name in stores.split("-"))
    stream = CloudStream(tmp_path, source, table)
    load_twice(stream, *options(f"checkpointLocation={checkpoint / 'state'}"))
    stream.assert_each_record_once()
    assert (checkpoint / "state/default").names()
    assert (stream.table / "_alluvia/default").names() == []


def test_every_spelling_of_a_location_is_the_same_stream(servers, tmp_path):
    s3, azure = servers["s3"].bucket(), servers["azure"].bucket()
    stream = CloudStream(tmp_path, azure, s3)
    wasbs = str(stream.source).replace("abfss:", "wasbs:").replace(".dfs.", ".blob.")
    s3a = str(stream.table).replace("s3:", "s3a:")
    for source in wasbs, f"az://{azure.client.container_name}/landing":
        stream.land_files(1)
        alluvia("run", source, s3a, "--cache-dir", tmp_path)
    assert stream.run()["filesLoaded"] == 0
    stream.assert_each_record_once()
    paths = {f"{stream.source}{name}" for name in stream.landed}
    assert {row["_source_file"] for row in stream.head()} == paths


def test_source_and_table_on_two_servers(servers, tmp_path):
    with Moto(tmp_path) as one, Moto(tmp_path) as other:
        # The buckets share a name, so only the endpoint tells them apart.
        source, table = one.place("data", create=True), other.place("data", create=True)
        flags = options(f"source.endpoint={one.url}", f"table.endpoint={other.url}")
        stream = CloudStream(tmp_path, source, table, *flags)
        load_twice(stream)
        stream.assert_each_record_once()


def test_an_assumed_role_reaches_its_account(moto, tmp_path):
    role = "arn:aws:iam::111122223333:role/loader"
    sts = boto3.Session(AWS_KEY, AWS_SECRET).client("sts", REGION, endpoint_url=moto.url)
    keys = sts.assume_role(RoleArn=role, RoleSessionName="owner")["Credentials"]
    owner = boto3.Session(keys["AccessKeyId"], keys["SecretAccessKey"], keys["SessionToken"])
    stream = CloudStream(tmp_path, moto.place("theirs", create=True, session=owner), moto.bucket())
    assert_refused(stream, stream.source)

    flags = options(
        f"source.cloudFiles.roleArn={role}",
        "source.cloudFiles.roleExternalId=agreed",
        "source.cloudFiles.roleSessionName=nightly",
        f"source.cloudFiles.stsEndpoint={moto.url}",
    )
    load_twice(stream, *flags)

    stream.assert_each_record_once()
    with urlopen(f"{moto.url}/moto-api/data.json") as reply:
        sessions = json.load(reply)["sts"]["AssumedRole"]
    assert ("nightly", "agreed") in {(s["session_name"], s["external_id"]) for s in sessions}


def test_a_kms_key_encrypts_the_data_files(servers, tmp_path):
    bucket = servers["s3"].bucket()
    kms = boto3.Session(AWS_KEY, AWS_SECRET).client("kms", REGION, endpoint_url=servers["s3"].url)
    key = kms.create_key()["KeyMetadata"]["Arn"]
    stream = CloudStream(tmp_path, bucket, bucket)
    load_twice(stream, *options(f"kmsKey={key}"))
    stream.assert_each_record_once()
    heads = [bucket.client.head_object(Bucket=bucket.bucket, Key=k) for k in stream.table.objects()]
    used = {(head.get("ServerSideEncryption"), head.get("SSEKMSKeyId")) for head in heads}
    assert used == {("aws:kms", key)}


@pytest.mark.parametrize("store", ["s3", "azure"])
def test_an_object_in_an_archive_tier_waits(servers, tmp_path, store):
    bucket = servers[store].bucket()
    stream = CloudStream(tmp_path, bucket, bucket)
    [id] = stream.new_ids(1)
    key, data = "landing/cold.json", f'{{"id": {id}}}'.encode()
    if store == "s3":
        bucket.client.put_object(Bucket=bucket.bucket, Key=key, Body=data, StorageClass="GLACIER")
    else:
        bucket.client.upload_blob(key, data).set_standard_blob_tier("Archive")
    stream.land_files(3)

    summary = stream.run()

    assert [summary[f"files{s}"] for s in ("Loaded", "Waiting", "Quarantined")] == [3, 1, 0]
    assert miscounted(stream.table, stream.ids) == {id: 0}
    [waiting] = stream.inspect("files", "--state", "waiting")
    assert waiting["path"] == f"{bucket}{key}"

    if store == "s3":
        bucket.client.restore_object(Bucket=bucket.bucket, Key=key, RestoreRequest={"Days": 1})
    else:
        bucket.client.get_blob_client(key).set_standard_blob_tier("Hot")
    assert stream.run()["filesLoaded"] == 1
    stream.assert_each_record_once()


def assert_refused(stream, location, *flags, secrets=()):
    done = alluvia(
        "run", stream.source, stream.table, "--cache-dir", stream.folder, *flags, status=1
    )
    output = done.stdout + done.stderr
    assert str(location).rstrip("/") in done.stderr
    assert "nothing new" not in output.lower()
    assert [secret for secret in (AWS_SECRET, AZURE_KEY, *secrets) if secret in output] == []


@pytest.mark.parametrize("role", ["source", "table"])
def test_a_wrong_bucket_fails_the_run(server, tmp_path, role):
    bucket = server.bucket()
    stream = CloudStream(tmp_path, bucket, bucket)
    stream.land_files(3)
    wrong = server.place("no-such-bucket") / role
    setattr(stream, role, wrong)
    assert_refused(stream, wrong)
    assert (bucket / "table").names() == []


@pytest.mark.parametrize("role", ["source", "table"])
def test_a_wrong_azure_key_fails_the_run(servers, tmp_path, role):
    bucket = servers["azure"].bucket()
    stream = CloudStream(tmp_path, bucket, bucket)
    stream.land_files(3)
    stream.run()
    stream.land_files(3)
    wrong = connection_string(servers["azure"].port, WRONG_KEY)
    flags = options(f"{role}.cloudFiles.connectionString={wrong}")

    assert_refused(stream, getattr(stream, role), *flags, secrets=[WRONG_KEY])

    assert stream.inspect("files", "--state", "quarantined") == []
    assert stream.run()["filesLoaded"] == 3


def test_a_wrong_sas_fails_the_run(servers, tmp_path):
    bucket = servers["azure"].bucket()
    stream = CloudStream(tmp_path, bucket, bucket)
    stream.land_files(3)
    token, signatures = sas(bucket, WRONG_KEY)
    location, stream.source = stream.source, f"{stream.source}?{token}"
    assert_refused(stream, location, secrets=signatures)
    assert stream.table.names() == []


def test_a_local_checkpoint_for_a_cloud_table_must_be_forced(servers, tmp_path):
    bucket = servers["s3"].bucket()
    stream = CloudStream(tmp_path, bucket, bucket)
    local = options(f"checkpointLocation={tmp_path / 'state'}")
    assert "forceLocalCheckpoint" in alluvia(*stream.run_args(*local), status=2).stderr
    load_twice(stream, *local, *options("forceLocalCheckpoint=true"))
    stream.assert_each_record_once()


def test_keys_in_options_stay_secret(servers, tmp_path):
    stream = CloudStream(tmp_path, servers["azure"].bucket(), servers["s3"].bucket())
    flags = options(
        f"source.cloudFiles.connectionString={connection_string(servers['azure'].port)}",
        f"cloudFiles.awsAccessKey={AWS_KEY}",
        f"cloudFiles.awsSecretKey={AWS_SECRET}",
    )
    secrets = [AZURE_KEY, AWS_SECRET]
    assert_secrets_kept(stream, str(stream.source), str(stream.table), flags, secrets)


def test_a_sas_in_a_location_stays_secret(servers, tmp_path, monkeypatch):
    azure = servers["azure"]
    bucket = azure.bucket()
    stream = CloudStream(tmp_path, bucket, bucket)
    token, signatures = sas(bucket)
    # With a wrong key, only the SAS can let the run in.
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", connection_string(azure.port, WRONG_KEY))
    source, table = f"{stream.source}?{token}", f"{stream.table}?{token}"
    assert_secrets_kept(stream, source, table, [], signatures)
