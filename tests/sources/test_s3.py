import boto3
import pytest
from aucwatch.pipeline.errors import InputError
from moto.server import ThreadedMotoServer

from tests.command import aucwatch
from tests.sources.reading import assert_measures, by_utc_date, impressions, read, scored, source_of

ROWS = impressions(days=2)


@pytest.fixture(scope="module")
def bucket(tmp_path_factory):
    """On a loopback server. The variables keep the clients from looking anywhere else."""
    folder = tmp_path_factory.mktemp("bucket")
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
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
    server.stop()


@pytest.mark.parametrize("path", ["hive", "hive/dt={date}/*.parquet", "flat/{date}.csv", "flat/*.csv"])
def test_objects_are_read_like_files(tmp_path, bucket, path):
    toml = scored(
        f"s3://logs/{path}", f's3_endpoint = "{bucket.meta.endpoint_url}"', 'timezone = "Asia/Tokyo"'
    )
    assert_measures(read(tmp_path, toml), ROWS, "Asia/Tokyo")


def test_markers_and_changes_are_seen(tmp_path, bucket):
    first, second = source_of(tmp_path, scored("s3://logs/hive/dt={date}", 'marker = "_SUCCESS"')).readings()
    assert (first.ready, second.ready) == (True, False)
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
