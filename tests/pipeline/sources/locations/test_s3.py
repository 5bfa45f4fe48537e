import pickle
import threading
from urllib.parse import parse_qs

import boto3
import pytest
from aucwatch.pipeline.common.errors import InputError
from aucwatch.pipeline.sources.locations import s3
from aucwatch.pipeline.sources.reading import readings_of
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug import Response
from werkzeug.serving import make_server

from tests.command import aucwatch
from tests.pipeline.sources.reading import assert_measures, by_utc_date, impressions, read, scored, source_of

ROWS = impressions(days=2)


class Policy:
    """Stands before moto, and answers with the error code that `refusal(method, key)` gives, if any."""

    def __init__(self):
        self.moto = DomainDispatcherApplication(create_backend_app)
        self.refusal = lambda _method, _key: None

    def __call__(self, environ, start_response):
        method, query = environ["REQUEST_METHOD"], parse_qs(environ["QUERY_STRING"])
        key = environ["PATH_INFO"].removeprefix("/logs").lstrip("/")
        if "list-type" in query:
            method, key = "LIST", query.get("prefix", [""])[0]
        if code := self.refusal(method, key):
            body = f"<Error><Code>{code}</Code><Message>Not for this user</Message></Error>"
            return Response(body, 403 if code == "AccessDenied" else 400)(environ, start_response)
        return self.moto(environ, start_response)


POLICY = Policy()


@pytest.fixture
def only_prefix(bucket, monkeypatch):
    """As AWS does under such a policy, this also denies a look at a key that is not there."""
    keys = {each["Key"] for each in bucket.list_objects_v2(Bucket="logs")["Contents"]}

    def allow(prefix, methods=("LIST", "HEAD", "GET")):
        def refusal(method, key):
            allowed = method in methods and key.startswith(prefix) and (method == "LIST" or key in keys)
            return None if allowed else "AccessDenied"

        monkeypatch.setattr(POLICY, "refusal", refusal)

    return allow


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    """On a loopback server. The variables keep the clients from looking anywhere else."""
    folder = tmp_path_factory.mktemp("bucket")
    server = make_server("127.0.0.1", 0, POLICY, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    endpoint = f"http://127.0.0.1:{server.port}"
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": endpoint,
            "AWS_CONFIG_FILE": str(folder / "none"),
            "AWS_SHARED_CREDENTIALS_FILE": str(folder / "none"),
            "no_proxy": "127.0.0.1",
        }.items():
            patch.setenv(name, value)
        client = boto3.client("s3", endpoint_url=endpoint)
        client.create_bucket(Bucket="logs")
        by_utc_date(folder, "hive/dt={date}/part-0.parquet", ROWS)
        by_utc_date(folder, "flat/{date}.csv", ROWS)
        for path in folder.rglob("*.*"):
            client.upload_file(str(path), "logs", str(path.relative_to(folder)))
        client.put_object(Bucket="logs", Key="hive/dt=2026-03-12/_SUCCESS", Body=b"")
        yield client
    server.shutdown()


@pytest.mark.parametrize("path", ["hive", "hive/dt={date}/*.parquet", "flat/{date}.csv", "flat/*.csv"])
def test_objects_are_read_like_files(tmp_path, bucket, path):
    toml = scored(
        f"s3://logs/{path}", f's3_endpoint = "{bucket.meta.endpoint_url}"', 'timezone = "Asia/Tokyo"'
    )
    assert_measures(read(tmp_path, toml), ROWS, "Asia/Tokyo")


@pytest.mark.parametrize("path", ["hive", "hive/dt={date}/*.parquet", "flat/{date}.csv"])
def test_a_policy_for_the_prefix_alone_is_enough(tmp_path, only_prefix, path):
    only_prefix(f"{path[:4]}/")
    assert_measures(read(tmp_path, scored(f"s3://logs/{path}")), ROWS, "UTC")
    assert read(tmp_path, scored(f"s3://logs/{path[:4]}/later/{{date}}")) == []


def test_under_such_a_policy_a_missing_marker_is_waited_for(tmp_path, only_prefix):
    only_prefix("hive/")
    storage = s3.connect("s3", "logs/hive", None)
    found = [storage.get_file_info(f"logs/hive/dt=2026-03-{day}/_SUCCESS").is_file for day in (12, 13, 14)]
    assert found == [True, False, False]


def test_one_object_needs_no_right_to_list(tmp_path, only_prefix):
    only_prefix("flat/2026-03-12.csv", ["HEAD", "GET"])
    assert read(tmp_path, scored("s3://logs/flat/2026-03-12.csv"))


@pytest.mark.parametrize("path", ["hive", "flat/{date}.csv"])
@pytest.mark.parametrize(
    ("methods", "message"),
    [
        (["HEAD", "GET"], "cannot list s3://logs/.*access denied.*s3:ListBucket"),
        (["LIST"], "cannot open s3://logs/.*access denied.*s3:GetObject"),
        (["LIST", "HEAD"], "cannot open s3://logs/.*access denied.*kms:Decrypt"),
    ],
)
def test_a_denial_names_the_right_that_is_missing(tmp_path, only_prefix, path, methods, message):
    only_prefix("", methods)
    with pytest.raises(InputError, match=message):
        read(tmp_path, scored(f"s3://logs/{path}"))


def test_an_object_that_may_be_listed_but_not_read_is_not_taken_for_absent(tmp_path, only_prefix):
    only_prefix("flat/", ["LIST"])
    with pytest.raises(InputError, match=r"cannot open .*access denied"):
        read(tmp_path, scored("s3://logs/flat/2026-03-12.csv"))


def test_another_refusal_is_not_called_damaged(tmp_path, bucket, monkeypatch):
    monkeypatch.setattr(POLICY, "refusal", lambda method, _: method == "GET" and "ExpiredToken")
    with pytest.raises(InputError, match=r"^cannot read s3://logs/hive.*GetObject"):
        read(tmp_path, scored("s3://logs/hive"))


def test_spark_can_send_the_storage_to_its_executors(bucket):
    storage = pickle.loads(pickle.dumps(s3.connect("s3", "logs/flat", None)))
    assert len(storage.files("logs/flat")) >= 2


def test_markers_and_changes_are_seen(tmp_path, bucket):
    first, second = readings_of(
        source_of(tmp_path, scored("s3://logs/hive/dt={date}", 'marker = "_SUCCESS"'))
    )
    assert (first.awaited_marker, second.awaited_marker) == (None, "_SUCCESS")
    before = first.fingerprint()
    assert first.fingerprint() == before
    bucket.put_object(Bucket="logs", Key="hive/dt=2026-03-12/part-1.csv", Body=b"")
    assert first.fingerprint() != before


def test_a_missing_bucket_is_an_error_and_a_missing_folder_is_empty(tmp_path, bucket):
    assert read(tmp_path, scored("s3://logs/later/{date}")) == []
    with pytest.raises(InputError, match="cannot list s3://lgos/hive"):
        read(tmp_path, scored("s3://lgos/hive"))


def test_init_looks_into_a_bucket(tmp_path, bucket):
    aucwatch("init", "s3://logs/flat", config=tmp_path / "aucwatch.toml")
    assert 'path = "s3://logs/flat/{date}.csv"' in (tmp_path / "aucwatch.toml").read_text()
