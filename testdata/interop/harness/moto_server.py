"""moto's server, with a lock around a queue's deletes. Without it, one of two at once is lost."""

from moto.server import main
from moto.sqs.models import Queue

delete_unlocked = Queue.delete_message


def delete_message(queue: Queue, receipt_handle: str) -> None:
    with queue._messages_lock:
        delete_unlocked(queue, receipt_handle)


Queue.delete_message = delete_message
main()
