"""A prefix in a bucket, or a folder, seen through the store's own SDK."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self

from azure.storage.blob import ContainerClient
from deltalake import DeltaTable
from google.cloud.storage import Bucket

if TYPE_CHECKING:
    from types_boto3_s3 import S3Client


@dataclass
class Place(ABC):
    prefix: str = field(default="", kw_only=True)
    delta_options: dict[str, str] = field(default_factory=dict, kw_only=True)

    @abstractmethod
    def __str__(self) -> str:
        """The location, as `_source_file` spells it, with a slash at its end."""

    @abstractmethod
    def put(self, name: str, data: bytes) -> None: ...

    @abstractmethod
    def get(self, name: str) -> bytes: ...

    @abstractmethod
    def objects(self) -> Iterable[str]:
        """List the objects, with the prefix."""

    def __truediv__(self, folder: str) -> Self:
        return replace(self, prefix=f"{self.prefix}{folder}/")

    def names(self) -> list[str]:
        return sorted(key.removeprefix(self.prefix) for key in self.objects())

    def fill(self, files: Mapping[str, bytes]) -> None:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(self.put, files, files.values()))

    def contents(self) -> dict[str, bytes]:
        return {name: self.get(name) for name in self.names()}

    def delta(self) -> DeltaTable:
        return DeltaTable(str(self), storage_options=self.delta_options)


@dataclass
class Folder(Place):
    root: Path

    def __str__(self) -> str:
        return f"{self.root}/{self.prefix}"

    def put(self, name: str, data: bytes) -> None:
        path = self.root / self.prefix / name
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = self.root / f"{path.name}.partial"
        partial.write_bytes(data)
        partial.rename(path)

    def get(self, name: str) -> bytes:
        return (self.root / self.prefix / name).read_bytes()

    def objects(self) -> Iterable[str]:
        paths = (self.root / self.prefix).rglob("*")
        return (str(path.relative_to(self.root)) for path in paths if path.is_file())

    def fill(self, files: Mapping[str, bytes]) -> None:
        for name, data in files.items():  # in turn, since they can share a temporary name
            self.put(name, data)


@dataclass
class S3(Place):
    client: "S3Client"
    bucket: str

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}"

    def put(self, name: str, data: bytes) -> None:
        self.client.put_object(Bucket=self.bucket, Key=self.prefix + name, Body=data)

    def get(self, name: str) -> bytes:
        return self.client.get_object(Bucket=self.bucket, Key=self.prefix + name)["Body"].read()

    def objects(self) -> Iterable[str]:
        paginator = self.client.get_paginator("list_objects_v2")
        pages = paginator.paginate(Bucket=self.bucket, Prefix=self.prefix)
        return (entry["Key"] for page in pages for entry in page.get("Contents", []))


@dataclass
class Azure(Place):
    client: ContainerClient

    def __str__(self) -> str:
        host = f"{self.client.account_name}.dfs.core.windows.net"
        return f"abfss://{self.client.container_name}@{host}/{self.prefix}"

    def put(self, name: str, data: bytes) -> None:
        self.client.upload_blob(self.prefix + name, data, overwrite=True)

    def get(self, name: str) -> bytes:
        return self.client.download_blob(self.prefix + name).readall()

    def objects(self) -> Iterable[str]:
        return self.client.list_blob_names(name_starts_with=self.prefix)

    def delta(self) -> DeltaTable:
        url = f"az://{self.client.container_name}/{self.prefix}"
        return DeltaTable(url, storage_options=self.delta_options)


@dataclass
class GCS(Place):
    bucket: Bucket

    def __str__(self) -> str:
        return f"gs://{self.bucket.name}/{self.prefix}"

    def put(self, name: str, data: bytes) -> None:
        self.bucket.blob(self.prefix + name).upload_from_string(data)

    def get(self, name: str) -> bytes:
        data: bytes = self.bucket.blob(self.prefix + name).download_as_bytes()
        return data

    def objects(self) -> Iterable[str]:
        return (blob.name for blob in self.bucket.list_blobs(prefix=self.prefix))
