"""Queues as their owner sees them, and messages in the shapes that the clouds document."""

import json
from typing import TYPE_CHECKING
from urllib.parse import quote, quote_plus
from uuid import uuid4

import boto3

from harness.places import S3, Azure
from harness.rows import Row
from harness.servers import AWS_KEY, AWS_SECRET, REGION, Server

if TYPE_CHECKING:
    from types_boto3_s3.type_defs import NotificationConfigurationFilterTypeDef

TIME = "2026-01-01T00:00:00.000Z"


class Messaging:
    """moto's SQS and SNS."""

    def __init__(self, server: Server) -> None:
        session = boto3.Session(AWS_KEY, AWS_SECRET)
        self.sqs = session.client("sqs", REGION, endpoint_url=server.url)
        self.sns = session.client("sns", REGION, endpoint_url=server.url)

    def new_queue(self, prefix: str = "q") -> str:
        return self.sqs.create_queue(QueueName=prefix + uuid4().hex)["QueueUrl"]

    def queues(self) -> set[str]:
        return set(self.sqs.list_queues().get("QueueUrls", []))

    def resources(self) -> set[str]:
        topics = self.sns.get_paginator("list_topics").paginate()
        subscriptions = self.sns.get_paginator("list_subscriptions").paginate()
        return {
            *self.queues(),
            *(topic["TopicArn"] for page in topics for topic in page["Topics"]),
            *(one["SubscriptionArn"] for page in subscriptions for one in page["Subscriptions"]),
        }

    def attributes(self, queue: str) -> Row:
        found = self.sqs.get_queue_attributes(QueueUrl=queue, AttributeNames=["All"])
        return {str(name): value for name, value in found["Attributes"].items()}

    def length(self, queue: str) -> int:
        """Count the messages, hidden ones too."""
        found, name = self.attributes(queue), "ApproximateNumberOfMessages"
        return int(found[name]) + int(found[f"{name}NotVisible"])

    def send(self, queue: str, *bodies: str) -> None:
        for body in bodies:
            self.sqs.send_message(QueueUrl=queue, MessageBody=body)

    def feed(self, queue: str, place: S3) -> None:
        """Make a place's new objects the bucket's only notification, sent straight to a queue."""
        arn = self.attributes(queue)["QueueArn"]
        place.client.put_bucket_notification_configuration(
            Bucket=place.bucket,
            NotificationConfiguration={
                "QueueConfigurations": [
                    {"QueueArn": arn, "Events": ["s3:ObjectCreated:*"], "Filter": under(place)}
                ]
            },
        )


def under(place: S3) -> "NotificationConfigurationFilterTypeDef":
    return {"Key": {"FilterRules": [{"Name": "prefix", "Value": place.prefix}]}}


def notifications(place: S3) -> Row:
    found = place.client.get_bucket_notification_configuration(Bucket=place.bucket)
    return {kind: rules for kind, rules in found.items() if kind != "ResponseMetadata"}


def s3_event(place: S3, name: str) -> str:
    key = quote_plus(place.prefix + name, safe="/")
    about = {"bucket": {"name": place.bucket}, "object": {"key": key, "sequencer": "0055AED6"}}
    record = {"eventSource": "aws:s3", "eventTime": TIME, "eventName": "ObjectCreated:Put"}
    return json.dumps({"Records": [record | {"s3": about}]})


def eventbridge_event(place: S3, key: str, kind: str = "Object Created") -> str:
    detail = {"bucket": {"name": place.bucket}, "object": {"key": place.prefix + key}}
    return json.dumps({"source": "aws.s3", "detail-type": kind, "time": TIME, "detail": detail})


def azure_event(place: Azure, name: str, kind: str, cloud_events: bool) -> str:
    container, path = place.client.container_name, place.prefix + name
    root = f"https://{place.client.account_name}.dfs.core.windows.net/{container}"
    data = {"url": f"{root}/{quote(path)}"}
    if kind.endswith("Renamed"):
        data = {"sourceUrl": f"{root}/staging", "destinationUrl": data["url"]}
    subject = f"/blobServices/default/containers/{container}/blobs/{path}"
    event = {"id": str(uuid4()), "subject": subject, "data": data}
    kind, account = f"Microsoft.Storage.{kind}", "/subscriptions/s/resourceGroups/g"
    if cloud_events:
        envelope = {"specversion": "1.0", "type": kind, "time": TIME, "source": account}
    else:
        envelope = {"dataVersion": "1", "eventType": kind, "eventTime": TIME, "topic": account}
    return json.dumps(event | envelope)
