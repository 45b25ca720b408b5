"""What has been shown on GitHub: status, progress and labels."""

from order_taker.core import events as e
from order_taker.core.thread import Progress, Thread


def apply(thread: Thread, event: e.Event, at: float) -> None:
    progress = thread.progress
    match event:
        case e.StatusRequested():
            thread.status_asked = event.place
        case e.StatusReported():
            thread.status_asked = None
        case e.ProgressReported(run=""):
            thread.progress = None
        case e.ProgressReported() if progress:
            progress.at = at
        case e.ProgressReported():
            thread.progress = Progress(event.run, at, write=thread.version + 1)
        case e.WriteDone() if progress and event.write == progress.write:
            progress.comment = event.github_id
